// The map of shared memory.

// Buffers that share bytes, at different times, go to different rows.
function rowsOf(buffers) {
  const rows = [];
  const overlap = (a, b) => a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  for (const buffer of buffers) {
    const free = rows.find((row) => !row.some((other) => overlap(buffer, other)));
    if (free) free.push(buffer);
    else rows.push([buffer]);
  }
  return rows;
}

function memoryMap(variant) {
  const width = 1200, height = 36, scale = width / variant.shared_bytes;
  const rows = rowsOf(variant.buffers);
  const stagesOf = (buffer, row) =>
    Array.from({ length: buffer.stages }, (_, stage) => {
      const bytes = buffer.bytes / buffer.stages, offset = buffer.offset + stage * bytes;
      const name = buffer.stages > 1 ? `${buffer.name}[${stage}]` : buffer.name;
      const look = { class: "buffer", fill: colour(variant.buffers.indexOf(buffer)), click: () => goTo(buffer.location) };
      return box(offset * scale, row * height, bytes * scale, height, look, `${name}: ${bytes} bytes at ${offset}`, [name]);
    });
  const bottom = rows.length * height;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${bottom + 20}` },
    svg("rect", { class: "unused", width, height: bottom }),
    rows.map((buffers, row) => buffers.map((buffer) => stagesOf(buffer, row))),
    svg("text", { x: 0, y: bottom + 10 }, "0"),
    svg("text", { x: width, y: bottom + 10, "text-anchor": "end" }, `${variant.shared_bytes} bytes`),
  );
}

function showMemory(variant) {
  if (variant.buffers.length === 0) return show("memory");
  const form = (buffer) =>
    buffer.swizzle_bytes ? `${buffer.swizzle_bytes}-byte swizzle` : buffer.padding ? `rows padded by ${buffer.padding}` : "";
  show(
    "memory",
    html("h2", {}, variant.uses_workspace ? "Buffers, in global memory" : "Shared memory"),
    html("p", { class: "note" }, `${variant.shared_bytes} of ${variant.shared_limit} bytes.`,
      rowsOf(variant.buffers).length > 1 && " Buffers below one another use the same bytes at different times."),
    memoryMap(variant),
    table(null, variant.buffers, {
      Line: (item) => placeLink(item.location),
      Buffer: (item) => item.name,
      Type: (item) => html("code", {}, item.type),
      Stages: (item) => item.stages,
      Bytes: (item) => item.bytes,
      Offset: (item) => item.offset,
      Purpose: (item) => item.purpose,
      Form: form,
    }),
    table("Banks", variant.shared_accesses, {
      Line: (item) => placeLink(item.location),
      Access: (item) => `${item.kind} ${item.buffer}`,
      "Bytes at a time": (item) => item.bytes,
      Conflict: (item) => (item.conflict_ways > 1 ? html("span", { class: "alert" }, `${item.conflict_ways}-way`) : "none"),
    }),
  );
}
