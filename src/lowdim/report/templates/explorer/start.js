// Builds a view from its data.

function startView(root, data) {
  const state = new ViewState();
  const first = data.firstColour;
  state.colourBy(first && (first.kind === "label" ? data.labels : data.columns)[first.index]);
  startPanel(root, data, state);
  root.view = { data, state, maps: [] };
  root.dataset.ready = "true";
}
