// Draws each [data-chart] as stacked bars. The library is large, so it loads after the page shows.

const plots = [...document.querySelectorAll("[data-chart]")];
const TICK_WIDTH = 76;

const formats = {
  money: { tick: { tickprefix: "$", tickformat: ",~f" }, hover: "$,.2f", small: "$.2~r" },
  count: { tick: { exponentformat: "B" }, hover: ",", small: "," },
};

// Plotly reads some markup in a name.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function traces(chart, colors) {
  const { hover, small } = formats[chart.unit];
  return chart.series.map(({ name, values }, index) => {
    const places = [...values.keys()].filter((place) => values[place]);
    return {
      type: "bar",
      name: asText(name),
      x: places.map((place) => chart.labels[place]),
      y: places.map((place) => values[place]),
      width: values.length > 200 ? 1 : 0.76,
      marker: { color: colors[index], line: { width: 0 } },
      hovertemplate: places.map((place) => `%{y:${values[place] < 0.01 ? small : hover}}`),
    };
  });
}

function tallest({ labels, series }) {
  return Math.max(...labels.map((_, at) => series.reduce((sum, { values }) => sum + values[at], 0)));
}

function layout(plot, chart) {
  const { color, fontFamily, borderColor, backgroundColor } = getComputedStyle(plot);
  const step = Math.ceil(chart.ticks.length / Math.max(plot.clientWidth / TICK_WIDTH - 1, 2));
  const ticks = chart.ticks.filter((_, index) => index % step === 0);
  return {
    barmode: "stack",
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { t: 8, r: 16, b: 28, l: 8 },
    showlegend: false,
    paper_bgcolor: backgroundColor,
    plot_bgcolor: backgroundColor,
    font: { color, family: fontFamily, size: 12 },
    hovermode: "x unified",
    hoverlabel: { bordercolor: borderColor, font: { color: getComputedStyle(document.body).color } },
    xaxis: {
      type: "category",
      categoryarray: chart.labels,
      fixedrange: true,
      range: [-0.5, chart.labels.length - 0.5],
      showgrid: false,
      zeroline: false,
      showspikes: false,
      tickangle: 0,
      ticklabelstandoff: 6,
      // Just beside its bar, or a tick's text would replace the label in the hover box.
      tickvals: ticks.map(([place]) => place + 0.001),
      ticktext: ticks.map(([, text]) => text),
    },
    yaxis: {
      fixedrange: true,
      automargin: true,
      nticks: 5,
      ticklabelstandoff: 8,
      gridcolor: borderColor,
      zerolinecolor: borderColor,
      ...formats[chart.unit].tick,
      ...(chart.unit === "count" && tallest(chart) < 4 && { dtick: 1 }),
    },
  };
}

async function draw(plot) {
  const chart = JSON.parse(plot.dataset.chart);
  const swatches = [...plot.parentElement.querySelectorAll(".swatch")];
  const colors = swatches.map((swatch) => getComputedStyle(swatch).color);
  await Plotly.react(plot, traces(chart, colors), layout(plot, chart), { displayModeBar: false });
  plot.ariaBusy = "false";
}

function loadLibrary() {
  const script = document.createElement("script");
  script.src = document.querySelector("[data-library]").dataset.library;
  script.onload = () => {
    const drawAll = () => plots.forEach(draw);
    const resizing = new ResizeObserver(drawAll);
    plots.forEach((plot) => resizing.observe(plot));
    addEventListener("themechange", drawAll);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  };
  script.onerror = () => {
    for (const plot of plots) {
      plot.textContent = "The chart could not be loaded. Reload to try again.";
      plot.ariaBusy = "false";
    }
  };
  document.head.append(script);
}

if (plots.length) requestAnimationFrame(() => setTimeout(loadLibrary));
