"""Images, and stencils on grids."""
