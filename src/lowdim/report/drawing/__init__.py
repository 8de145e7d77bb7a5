"""What a figure shows, and two ways to draw it: Plotly for the screen and Matplotlib for print."""
