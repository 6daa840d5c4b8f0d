"""How positive or negative texts are, by word lists."""
