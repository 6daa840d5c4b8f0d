"""What all displays share: the widget base and the static forms."""
