"""`gpubench time`: one study on several engines, on the same splits."""
