"""Model types, their alphabets and their backgrounds."""
