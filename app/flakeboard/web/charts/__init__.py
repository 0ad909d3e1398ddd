"""SVG drawn on the server, and coloured by static/css/charts.css.

Charts that fill their container place things by percentage, so that their text keeps its size on any screen.
"""
