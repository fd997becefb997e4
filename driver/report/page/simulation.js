// Plays the roles' steps with nominal durations, to show what overlaps what. Nothing here is a measurement.

const DURATION = { issue: 0.15, latency: 3, transfer: 0.8, product: 2, compute: 1.2, access: 2.5, barrier: 0.3 };
const MOST_STEPS = 160;

// A loop of unknown length runs `trips` times, and that over the grid once.
function* unrolled(steps, trips) {
  for (const step of steps) {
    if (!step.steps) {
      yield step;
      continue;
    }
    const count = step.kind === "grid" ? 1 : (step.trips ?? trips);
    for (let i = 0; i < count; ++i) yield* unrolled(step.steps, trips);
  }
}

const allSteps = (steps) => steps.flatMap((step) => (step.steps ? allSteps(step.steps) : [step]));

class Player {
  constructor(role, rings, trips) {
    Object.assign(this, { role, rings, time: 0, played: 0, item: null, bars: [], products: [], groups: [], awaited: 0 });
    const own = allSteps(role.steps);
    for (const ring of new Set(own.filter((step) => step.kind === "wait").map((step) => step.ring))) ++rings[ring].readers;
    // A consumer may have taken its first iteration out of the loop.
    const onlyFills = own.some((step) => step.kind === "acquire") && !own.some((step) => step.kind === "wait");
    this.steps = unrolled(role.steps, trips + onlyFills);
    this.next = this.steps.next();
    this.taken = rings.map(() => 0);
    this.held = rings.map(() => []);
    this.openGroup = {};
  }

  // Plays until it has to wait for a role that has not come so far. Gives whether it played anything.
  advance() {
    const before = this.played;
    while (!this.next.done && this.played < MOST_STEPS && this.play(this.next.value)) {
      this.next = this.steps.next();
      ++this.played;
    }
    return this.played > before;
  }

  work(step, label, duration) {
    this.bars.push({ start: this.time, end: this.time + duration, label, item: this.item, location: step.location });
    this.time += duration;
  }

  waitUntil(time, step, label) {
    if (time > this.time) this.bars.push({ start: this.time, end: time, label, location: step.location, isWait: true });
    this.time = Math.max(this.time, time);
  }

  startLoad(item, step) {
    item.start ??= this.time;
    item.ready = Math.max(item.ready ?? 0, this.time + DURATION.latency) + DURATION.transfer / 2;
    item.location = step.location;
    this.work(step, `start loading ${step.array}`, DURATION.issue);
  }

  acquire(step, ring) {
    const earlier = ring.items[ring.items.length - ring.stages];
    if (earlier && earlier.releases < ring.readers) return false;
    this.waitUntil(earlier?.end ?? 0, step, "wait for a free stage");
    this.item = ring.items.length;
    ring.items.push({ start: this.time, releases: 0 });
    return true;
  }

  take(step, ring) {
    const item = ring.items[this.taken[step.ring]];
    if (item?.ready === undefined) return false;
    this.waitUntil(item.ready, step, `wait for ${ring.buffers.join(", ")}`);
    this.item = this.taken[step.ring]++;
    item.isRead = true;
    this.held[step.ring].push(item);
    return true;
  }

  release(step) {
    const held = this.held[step.ring];
    if (held.length < (step.is_of_previous_iteration ? 2 : 1)) return;
    const item = held.shift();
    ++item.releases;
    item.end = Math.max(item.end ?? 0, this.signalTime());
  }

  // An issuer's releases and commits take effect when its products end.
  signalTime() {
    return Math.max(this.time, (this.role.is_issuer && this.products.at(-1)?.end) || 0);
  }

  awaitCopies(step) {
    for (const group of this.groups.slice(0, this.awaited)) group.end ??= this.time;
    for (; this.awaited < this.groups.length - step.pending; ++this.awaited) {
      this.waitUntil(this.groups[this.awaited].ready ?? 0, step, "wait for cp.async");
      this.groups[this.awaited].isRead = true;
      this.item = this.awaited;
    }
  }

  issueProduct(step) {
    this.work(step, `issue ${step.instruction}`, DURATION.issue);
    const start = Math.max(this.time, this.products.at(-1)?.end ?? 0);
    this.products.push({ start, end: start + DURATION.product, label: step.instruction, item: this.item, location: step.location });
  }

  // Gives false if the step cannot be played yet.
  play(step) {
    const ring = this.rings[step.ring];
    const actions = {
      acquire: () => this.acquire(step, ring),
      wait: () => this.take(step, ring),
      release: () => this.release(step),
      commit: () => void (ring.items.at(-1).ready = Math.max(ring.items.at(-1).ready ?? 0, this.signalTime())),
      tma_load: () => {
        if (ring.items.length === 0) ring.items.push({ releases: 0 });
        this.startLoad(ring.items.at(-1), step);
      },
      copy_async: () => {
        this.startLoad(ring?.items.at(-1) ?? this.openGroup, step);
        if (ring) this.openGroup.ready = ring.items.at(-1).ready;
      },
      copy_commit: () => {
        this.groups.push(this.openGroup);
        this.openGroup = {};
      },
      copy_wait: () => this.awaitCopies(step),
      wgmma: () => this.issueProduct(step),
      wgmma_wait: () => this.waitUntil(this.products.at(-1 - step.pending)?.end ?? 0, step, "wait for products"),
      product: () => this.work(step, "multiply", DURATION.product),
      compute: () => this.work(step, "compute", DURATION.compute),
      barrier: () => this.work(step, "barrier", DURATION.barrier),
      grid_barrier: () => this.work(step, "grid barrier", DURATION.barrier),
      cluster_barrier: () => this.work(step, "cluster barrier", DURATION.barrier),
      tma_store: () => this.work(step, `TMA store ${step.array}`, DURATION.compute),
    };
    const access = () => this.work(step, `${step.kind} ${step.array}`, DURATION.access);
    return (actions[step.kind] ?? access)() !== false;
  }
}

// A lane for each stage: a bar while it fills, and one while it is full.
function stageLanes(name, stages, items, finish) {
  const barsOf = (item, number) => {
    const common = { item: number, location: item.location };
    return [
      { ...common, start: item.start, end: item.ready, label: "fill", isPale: true },
      { ...common, start: item.ready, end: item.end ?? finish, label: "hold" },
    ];
  };
  return Array.from({ length: stages }, (_, stage) => ({
    name: stages > 1 ? `${name} [${stage}]` : name,
    bars: items.flatMap((item, i) => (i % stages === stage && item.isRead && "start" in item ? barsOf(item, i) : [])),
  }));
}

function simulate(variant) {
  const rings = variant.rings.map((ring) => ({ ...ring, items: [], readers: 0 }));
  const copies = variant.accesses.filter((access) => access.method === "cp.async");
  const depthOf = (list) => Math.max(1, ...list.map((item) => item.stages));
  const players = variant.roles.map((role) => new Player(role, rings, Math.min(depthOf([...rings, ...copies]), 8) + 2));
  while (players.map((player) => player.advance()).includes(true));
  const finish = Math.max(...players.map((player) => player.time));
  const roleLanes = (player) => [
    { name: player.role.name === "all" ? "all warps" : player.role.name, bars: player.bars },
    { name: "tensor cores", bars: player.products },
    ...stageLanes("cp.async", depthOf(copies), player.groups, finish),
  ];
  const lanes = [
    ...players.flatMap(roleLanes),
    ...rings.flatMap((ring) => stageLanes(ring.buffers.join(", "), ring.stages, ring.items, finish)),
  ];
  return {
    finish,
    lanes: lanes.filter((lane) => lane.bars.length > 0),
    isCut: players.some((player) => player.played >= MOST_STEPS),
  };
}
