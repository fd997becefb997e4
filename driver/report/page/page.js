// The overview, the linked code, and the choice of a variant.

const report = JSON.parse(document.getElementById("report").textContent);
const keyOf = (location) => (location ? `${location.line}:${location.file}` : "");
// The lines of both panes, each with its element and the key of its source line.
let lines = { source: [], generated: [] };

function reveal(line) {
  const pane = line?.node.offsetParent;
  if (pane) pane.scrollTop = line.node.offsetTop - pane.clientHeight / 5;
}

function mark(key, ...panes) {
  for (const line of [...lines.source, ...lines.generated]) line.node.classList.toggle("marked", line.key === key);
  for (const pane of panes) reveal(lines[pane].find((line) => line.key === key));
}

function goTo(location) {
  if (!location) return;
  mark(keyOf(location), "source", "generated");
  document.getElementById("source").scrollIntoView({ block: "center" });
}

// From the variant's shared struct to the end of its function.
function codeOf(variant) {
  const [space, name] = variant.function.split("::");
  const find = (from, test) => report.generated.findIndex((line, index) => index >= from && test(line.text));
  const opening = find(0, (text) => text === `namespace ${space} {`);
  const head = find(opening, (text) => text.includes(` ${name}(`));
  const before = report.generated.findLastIndex((line, index) => index < head && line.text === "}");
  return report.generated.slice(Math.max(opening, before) + 2, find(head, (text) => text === "}") + 1);
}

function showCode(kernel, variant) {
  const code = codeOf(variant);
  const linked = new Set(code.map((line) => keyOf(line.location)).filter(Boolean));
  const slow = new Set(variant.missed_paths.map((missed) => keyOf(missed.location)));
  const lineOf = (text, number, key, other) => {
    const node = html("div", { class: "line", "data-number": number }, text);
    node.classList.toggle("slow", other === "generated" && slow.has(key));
    if (linked.has(key)) fill(node, { class: `${node.className} linked`, click: () => mark(key, other) }, []);
    return { node, key };
  };
  const files = [...new Set([kernel.location, ...code.map((line) => line.location)].map((place) => place?.file))]
    .filter((file) => Object.hasOwn(report.sources, file))
    .map((file) => ({
      file,
      lines: report.sources[file].replace(/\r?\n$/, "").split(/\r\n|\n|\r/)
        .map((text, index) => lineOf(text, index + 1, keyOf({ file, line: index + 1 }), "generated")),
    }));
  lines = {
    source: files.flatMap((file) => file.lines),
    generated: code.map((line) => lineOf(line.text, line.location?.line ?? "", keyOf(line.location), "source")),
  };
  show("source", files.map((file) => [html("div", { class: "file" }, file.file), file.lines.map((line) => line.node)]));
  show("generated", lines.generated.map((line) => line.node));
  document.getElementById("generated").scrollTop = 0;
  reveal(lines.source.find((line) => line.key === keyOf(kernel.location)));
}

function nameOf(variant) {
  return variant.compact ? `compact ${variant.name}` : variant.name;
}

function resourcesOf(resources) {
  const spills = `spills ${resources.spill_store_bytes} bytes and reloads ${resources.spill_load_bytes}`;
  return html("p", { id: "resources" }, `${counted(resources.registers, "register")}; `,
    `${counted(resources.barriers, "barrier")}; `,
    resources.spill_store_bytes ? html("span", { class: "alert" }, spills) : "no spills",
    resources.serialises_wgmma && html("span", { class: "alert" }, "; wgmma is serialised"),
    `. ${counted(resources.resident_blocks, "block")} a multiprocessor, ${resources.resident_warps} of`,
    ` ${resources.most_warps} warps; limited by ${resources.limited_by.join(" and ")}.`);
}

function showOverview(kernel, variant) {
  const advice = (location, ...parts) => html("div", { class: "missed" }, placeLink(location), " ", parts);
  show(
    "overview",
    html("h2", {}, `${kernel.name}: ${nameOf(variant)} variant for ${variant.arch}`),
    html("p", {}, `${variant.summary}.`),
    variant.resources && resourcesOf(variant.resources),
    html("p", {}, `Predicted: ${Math.round(variant.prediction.cycles)} cycles a block; limited by ${variant.prediction.limit}.`),
    variant.checks.length > 0 &&
      html("p", { class: "checks" }, "The launcher takes it if ", variant.checks.map((check) => html("code", {}, check))),
    variant.name === "general" && html("p", {}, "The launcher takes it if a check of the fast variant fails."),
    variant.missed_paths.map((missed) =>
      advice(missed.location, html("b", {}, `No ${missed.path}:`), ` ${missed.reason}.`, html("br"), `Edit: ${missed.remedy}.`)),
    variant.prediction.bottlenecks.map((cause) =>
      advice(cause.location, html("b", {}, "Far from the limit:"), ` ${cause.reason}.`, html("br"), `Edit: ${cause.remedy}.`)),
    variant.warnings.map((warning) => advice(warning.location, warning.message)),
  );
}

function showOperations(variant) {
  show(
    "operations",
    table("Accesses", variant.accesses, {
      Line: (item) => placeLink(item.location),
      Access: (item) => `${item.kind} ${item.array}${item.memory === "shared" ? " (shared)" : ""}`,
      Tile: (item) => html("code", {}, item.type),
      By: (item) => item.method,
      "Bytes at a time": (item) => item.bytes,
      Through: (item) => item.buffer && `${item.buffer}, ${counted(item.stages, "stage")}`,
    }),
    table("Products", variant.products, {
      Line: (item) => placeLink(item.location),
      "M x N x K": (item) => `${item.m} x ${item.n} x ${item.k}`,
      Operands: (item) => item.element,
      By: (item) => item.instruction,
    }),
    table("Loops", variant.prediction.loops, {
      Line: (item) => placeLink(item.location),
      Iterations: (item) => `${item.iterations}${item.is_assumed ? ", assumed" : ""}`,
      "Cycles each": (item) => Math.round(item.cycles),
      "Instructions an element": (item) => item.instructions_per_element,
      "Limited by": (item) => item.limit,
    }),
  );
}

function start() {
  const choices = report.kernels.flatMap((kernel) => kernel.variants.map((variant) => ({ kernel, variant })));
  const select = document.getElementById("variant");
  const choose = () => {
    const { kernel, variant } = choices[select.selectedIndex];
    showOverview(kernel, variant);
    showCode(kernel, variant);
    for (const section of [showTimeline, showMemory, showLayouts, showOperations]) section(variant);
  };
  document.title = `${report.source} - tile2cu explain`;
  show("title", report.source);
  if (choices.length === 0) return show("overview", html("p", {}, "This file instantiates no tile kernel."));
  fill(select, { change: choose },
    choices.map(({ kernel, variant }) => html("option", {}, `${kernel.name}: ${nameOf(variant)}, ${variant.arch}`)));
  choose();
}

addEventListener("DOMContentLoaded", start);
