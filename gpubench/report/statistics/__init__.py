"""Result rows in, tables out."""
