// Runs the board's modules from their text, as saved.py gathers them, with no server.
async function start({ sources, entry, plotly }) {
  const addresses = {};
  const addressOf = (path) => {
    const resolve = (relative) => addressOf(new URL(relative, `file:///${path}`).pathname.slice(1));
    return (addresses[path] ??= asModule(sources[path].replace(/(?<=from ")\.[^"]+\.js(?=")/g, resolve)));
  };
  const host = await import(addressOf(entry));
  Object.values(addresses).forEach((address) => URL.revokeObjectURL(address));
  // The boards of one notebook share one Plotly.
  return host.default((globalThis.thresholdLabPlotly ??= unpackPlotly(plotly)), unzip);
}

function unzip(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function unpackPlotly(base64) {
  const library = await unzip(base64);
  // Given a `module`, it keeps clear of any loader that the page has.
  const wrapped = `const module = { exports: {} }, define = undefined;\n${library}\nexport default module.exports;`;
  return (await import(asModule(wrapped))).default;
}

function asModule(text) {
  return URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
}
