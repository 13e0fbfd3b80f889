"""InfiniBand tools and UFM."""
