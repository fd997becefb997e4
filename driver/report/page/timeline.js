// The pipeline as a timeline.

function showTimeline(variant) {
  const { finish, lanes, isCut } = simulate(variant);
  if (lanes.length === 0) return show("timeline");
  const width = 1200, margin = 150, height = 24, scale = (width - margin) / finish;
  const barOf = (bar, y) => {
    const number = bar.item === null || bar.isWait ? "" : `${bar.item}`;
    const look = bar.isWait ? { class: "waiting" } : { fill: colour(bar.item ?? 0, bar.isPale ? 90 : 74) };
    const name = `${bar.label} ${number}`.trim();
    return box(margin + bar.start * scale, y + 2, (bar.end - bar.start) * scale, height - 4,
      { ...look, click: () => goTo(bar.location) }, `${name}\n${placeText(bar.location)}`,
      [name, bar.label.split(" ")[0], bar.label.slice(0, 4), number]);
  };
  const laneOf = (lane, index) =>
    svg("g", { class: "lane" },
      svg("text", { x: 0, y: (index + 0.5) * height }, lane.name.length > 24 ? `…${lane.name.slice(-23)}` : lane.name),
      svg("line", { x1: 0, x2: width, y1: (index + 1) * height, y2: (index + 1) * height }),
      lane.bars.map((bar) => barOf(bar, index * height)));
  show(
    "timeline",
    html("h2", {}, "Pipeline"),
    html("p", { class: "note" }, isCut ? "The start of one block." : "One block, with a few iterations of each loop.",
      " The order and the waits are the schedule's; the lengths are nominal. A colour follows one stage's contents."),
    svg("svg", { viewBox: `0 0 ${width} ${lanes.length * height + 1}` }, lanes.map(laneOf)),
    table("Roles", variant.roles.filter((role) => role.name !== "all"), {
      Line: (role) => placeLink(role.location),
      Role: (role) => role.name,
      Warps: (role) => (role.warps > 1 ? `${role.first_warp} to ${role.first_warp + role.warps - 1}` : role.first_warp),
      Registers: (role) => role.registers ?? "as launched",
      Threads: (role) => (role.single_thread ? "one works" : "all work"),
    }),
  );
}
