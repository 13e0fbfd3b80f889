"""Numbers and durations as people read them."""

_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_SYMBOLS = {"celsius": "°C", "watts": "W", "hertz": "Hz", "bits/s": "b/s", "bytes/s": "B/s", "seconds": "s"}


def quantity(value: float, unit: str) -> str:
    if unit == "ratio":
        return f"{value * 100:.0f}%" if abs(value) >= 0.1 else f"{value * 100:.2g}%"
    if unit in ("state", "code", "mask"):
        return f"{value:g}"
    if unit == "bytes" and value < 100_000:
        return f"{value:.0f} bytes"
    scale, prefix = next(((scale, prefix) for scale, prefix in _PREFIXES if abs(value) >= scale), (1, ""))
    number = f"{value / scale:.0f}" if abs(value / scale) >= 100 else f"{value / scale:.3g}"
    return f"{number} {prefix}{_SYMBOLS[unit]}" if unit in _SYMBOLS else f"{number}{prefix} {unit}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
