"""Breaks the real stack while a simulated fabric has faults and changes, and checks that nothing was lost."""
