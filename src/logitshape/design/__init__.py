"""How raw columns become ordered groups of terms."""
