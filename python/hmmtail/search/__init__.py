"""Database scans."""
