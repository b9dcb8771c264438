"""Files that version 0.1.0 wrote, which must keep opening. `write.py` made them."""
