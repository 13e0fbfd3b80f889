"""How much one core can take: the runs behind docs/performance.md."""
