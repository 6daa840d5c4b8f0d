"""The expression tree, its types and functions, and its two back ends."""
