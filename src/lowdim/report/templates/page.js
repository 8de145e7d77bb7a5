"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const plots = [...document.querySelectorAll(".embedding")];
const GLYPHS = ["●", "◆", "■", "▲", "✚", "✖"];
const config = { responsive: true, displaylogo: false, displayModeBar: false };
const tools = { ...config, displayModeBar: "hover", modeBarButtons: [["lasso2d", "zoom2d", "autoScale2d", "toImage"]] };

// Plotly reads markup in hover text.
const escaped = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

function sortBy(heading, column) {
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.getAttribute("aria-sort")] || heading.dataset.first;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const body = document.querySelector("#scores tbody");
  const sign = order === "ascending" ? 1 : -1;
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    if (column === 0) return sign * a.textContent.localeCompare(b.textContent);
    const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  });
  body.append(...rows);
}

// The ends of a colour ramp leave out the most extreme rows, which would otherwise take up all of it.
function span(values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const cut = Math.floor(sorted.length / 100);
  const [low, high] = [sorted[cut], sorted[sorted.length - 1 - cut]];
  return low < high ? [low, high] : [sorted[0], sorted[sorted.length - 1]];
}

function showLegend(choice, ends) {
  if (choice.classes) {
    byId("legend").replaceChildren(...choice.classes.map((name, code) => {
      const [entry, mark] = [element("span", name), element("i", GLYPHS[Math.floor(code / data.palette.length)])];
      mark.style.color = data.palette[code % data.palette.length];
      entry.prepend(mark);
      return entry;
    }));
    return;
  }
  const ramp = element("span", "");
  ramp.className = "ramp";
  const [low, high] = ends.map((end) => element("span", Number(end.toPrecision(4))));
  byId("legend").replaceChildren(low, ramp, high);
}

function recolour() {
  const choice = data.colourings[byId("colour").selectedIndex];
  const ends = choice.classes ? [null, null] : span(choice.own ? data.trust.flat() : choice.values);
  const count = data.palette.length;
  showLegend(choice, ends);
  return Promise.all(plots.map((plot, index) => {
    const values = choice.own ? data.trust[index] : choice.values;
    const said = (value) => (choice.classes ? choice.classes[value] : value ?? "missing");
    return Plotly.restyle(plot, {
      "marker.color": [choice.classes ? values.map((code) => data.palette[code % count]) : values],
      "marker.symbol": [choice.classes ? values.map((code) => data.symbols[Math.floor(code / count)]) : "circle"],
      "marker.colorscale": "Viridis",
      "marker.cmin": ends[0],
      "marker.cmax": ends[1],
      text: [values.map((value, row) => `${escaped(data.names[row])}<br>${escaped(choice.name)}: ${escaped(said(value))}`)],
    });
  }));
}

const invitation = byId("selection").textContent;
function select(rows) {
  byId("selection").textContent = rows ? `${rows.length} rows selected; double-click to clear.` : invitation;
  for (const plot of plots) Plotly.restyle(plot, { selectedpoints: [rows] });
}

function drawEmbedding(plot, index) {
  const figure = data.embeddings[index];
  figure.data[0].unselected = { marker: { opacity: 0.08 } };
  for (const axis of [figure.layout.xaxis, figure.layout.yaxis]) axis.visible = false;
  // On a touch screen a drag has to scroll the page.
  const dragmode = matchMedia("(pointer: coarse)").matches ? false : "lasso";
  return Plotly.newPlot(plot, figure.data, { ...figure.layout, dragmode, margin: { l: 0, r: 0, t: 0, b: 0 } }, tools).then(() => {
    plot.on("plotly_selected", (event) => event?.points.length && select(event.points.map((point) => point.pointIndex)));
    plot.on("plotly_deselect", () => select(null));
    plot.on("plotly_doubleclick", () => select(null));
  });
}

function drawShepard() {
  const figure = data.shepards[byId("shepard-method").selectedIndex];
  return Plotly.react(byId("shepard"), figure.data, { ...figure.layout, dragmode: false }, config);
}

async function start() {
  document.querySelectorAll("#scores thead th").forEach((heading, column) => heading.addEventListener("click", () => sortBy(heading, column)));
  byId("colour").append(...data.colourings.map((choice) => element("option", choice.name)));
  for (const [id, figure] of Object.entries(data.singles)) Plotly.newPlot(byId(id), figure.data, { ...figure.layout, dragmode: false }, config);
  if (plots.length) {
    byId("colour").addEventListener("change", recolour);
    byId("shepard-method").addEventListener("change", drawShepard);
    await Promise.all([...plots.map(drawEmbedding), drawShepard()]);
    await recolour();
  }
  document.body.dataset.ready = "true";
}

start();
