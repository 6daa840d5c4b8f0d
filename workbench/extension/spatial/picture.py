"""The map as an image, for saved notebooks. It draws what the browser would be sent."""

import base64
import html
from typing import Any

import numpy as np

# Shades of grey that let the page show through suit both themes.
STYLES = {
    "land": 'fill="#888" fill-opacity=".17" fill-rule="evenodd"',
    "states": 'stroke="#888" stroke-opacity=".25"',
    "borders": 'stroke="#888" stroke-opacity=".55"',
    "grid": 'stroke="#888" stroke-opacity=".15"',
    "areas": 'stroke="#1976d2" fill="#1976d2" fill-opacity=".07" fill-rule="evenodd"',
    "circle": 'stroke="#1976d2" stroke-dasharray="5 4"',
}


def image(screen: dict[str, Any]) -> str:
    """An `img` element, which unlike inline SVG also shows in an untrusted notebook."""
    width, height = screen["view"]["width"], screen["view"]["height"]
    dots, bar = screen["dots"], screen["scale"]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" fill="none" '
        'stroke-linecap="round" font-family="sans-serif" font-size="10">'
    ]
    for name, style in STYLES.items():
        parts.append(f'<path d="{screen["paths"].get(name, "")}" {style}/>')
    places, shades = np.column_stack([dots["x"], dots["y"]]), np.array(dots["shade"])
    for shade in np.unique(shades):
        path = "".join(f"M{x} {y}h0" for x, y in places[shades == shade].tolist())
        colour = screen["palette"][shade]
        parts.append(f'<path d="{path}" stroke="{colour}" stroke-width="{dots["size"]}"/>')
    parts.append(f'<path d="{screen["marks"]}" stroke="#777" stroke-width="2"/>')
    parts.append(f'<path d="M10 {height - 14}v5h{bar["pixels"]}v-5" stroke="#888"/>')
    for x, y, text in [*screen["labels"], (15, height - 13, bar["label"])]:
        parts.append(f'<text x="{x}" y="{y}" fill="#888">{text}</text>')
    data = base64.b64encode("".join([*parts, "</svg>"]).encode()).decode()
    return f'<img alt="{html.escape(screen["title"])}" src="data:image/svg+xml;base64,{data}">'


def legend(screen: dict[str, Any]) -> str:
    def swatch(colour: str | None, symbol: str) -> str:
        return f'<span style="color: {colour}">{symbol}</span>' if colour else ""

    key = screen["legend"]
    parts = [f"{swatch(colour, '●')} {html.escape(text)}" for colour, text in key.get("items", ())]
    if "ramp" in key:
        low, high = map(html.escape, key["ends"])
        parts.append(f"{low} {''.join(swatch(colour, '■') for colour in key['ramp'])} {high}")
    if screen["color"]:
        parts.insert(0, f"{html.escape(screen['color'])}:")
    return f'<p class="tex2jax_ignore mathjax_ignore"><small>{" &nbsp; ".join(parts)}</small></p>'
