// Shows a board's frame for the step at which one of Streamlit's sliders is held. See live.py.
const AHEAD_MS = 600;
const followed = new Set();

export class Live {
  frames = new Map();

  constructor(board) {
    this.board = board;
    followed.add(this);
  }

  // A new token means that the board has changed, and so have all of its frames.
  show({ token, sliders }) {
    if (token === this.token) return;
    Object.assign(this, { token, sliders, held: null, pointedAt: null });
    this.board.preview(null);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.fetchAll(), AHEAD_MS);
    this.board.root.dataset.frames = "some";
  }

  input(key) {
    return document.querySelector(`.st-key-${key} input[type="range"]`);
  }

  keyOf(node) {
    if (!this.board.root.isConnected || !node.closest?.('[data-testid="stSlider"]')) return undefined;
    return Object.keys(this.sliders ?? {}).find((key) => node.closest(`.st-key-${key}`));
  }

  point(node) {
    const key = this.keyOf(node);
    if (!key || key === this.pointedAt) return;
    this.pointedAt = key;
    this.fetchAll();
  }

  follow(node) {
    const key = this.keyOf(node);
    if (!key) return;
    this.held = this.pointedAt = key;
    this.paint();
    this.fetchAll();
  }

  frame(key, step) {
    const frame = this.frames.get(`${key}/${step}`);
    return frame?.token === this.token ? frame : undefined;
  }

  paint() {
    const step = this.held && this.input(this.held)?.valueAsNumber;
    if (step === null || step === undefined) return;
    const isHome = step === this.sliders[this.held].now;
    const frame = this.frame(this.held, step);
    this.board.preview(isHome || !frame?.cursor ? null : frame, !isHome && !frame?.cursor);
  }

  // First the steps nearest the thumb that is pointed at. A slider in a closed popover can wait.
  next() {
    const inView = Object.keys(this.sliders).filter((key) => this.input(key)?.closest('[data-testid="stAppViewContainer"]'));
    for (const key of new Set([this.pointedAt, ...inView])) {
      const thumb = key && this.input(key)?.valueAsNumber;
      const steps = Number.isInteger(thumb) ? [...Array(this.sliders[key].size).keys()] : [];
      const wanted = steps.filter((step) => step !== this.sliders[key].now && !this.frame(key, step));
      if (wanted.length) return [key, wanted.sort((a, b) => Math.abs(a - thumb) - Math.abs(b - thumb))[0]];
    }
    return null;
  }

  async fetchAll() {
    const isUrgent = Boolean(this.pointedAt);
    if (this.request && isUrgent && this.request.isAhead) this.request.abort();
    if (this.request) return;
    const { token, board } = this;
    const next = board.root.isConnected && this.next();
    if (!next) return void (board.root.dataset.frames = "all");
    board.root.dataset.frames = "some";
    const [name, before] = [next.join("/"), this.frames.get(next.join("/"))];
    const request = (this.request = Object.assign(new AbortController(), { isAhead: next[0] !== this.pointedAt }));
    const query = `has=${before?.version ?? ""}${request.isAhead ? "&ahead" : ""}`;
    try {
      const response = await fetch(new URL(`../frames/${token}/${name}?${query}`, import.meta.url), request);
      const frame = response.status === 200 ? await response.json() : {};
      this.frames.set(name, { ...frame, token, spec: frame.layout ? JSON.parse(frame.layout) : before?.spec });
    } catch {
      if (!request.signal.aborted) return void (this.request = null); // Offline: the next touch tries again.
    }
    this.request = null;
    this.paint();
    this.fetchAll();
  }
}

for (const name of ["pointerover", "focusin"]) {
  addEventListener(name, ({ target }) => followed.forEach((live) => live.point(target)));
}
new MutationObserver((changes) => changes.forEach(({ target }) => followed.forEach((live) => live.follow(target)))).observe(
  document.body,
  { subtree: true, attributeFilter: ["value"] },
);
