"""Maps that keep each row among its neighbours: t-SNE and UMAP."""
