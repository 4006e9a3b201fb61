// What the whole page needs beyond Streamlit: nothing typed is lost to a click or to the network.
const FIELD = 'textarea, input:is([type="text"], [type="number"]):not([role="combobox"])';
const ACTION = 'a[href], [data-testid="stButton"] button';
const TICK_MS = 50;
const RESEND_MS = 1500;

export const boards = new Map();
const delivered = new Set();
let rerunPage;
let wasOnline = true;

const appState = () => document.querySelector('[data-testid="stApp"]').dataset;
const isOnline = () => appState().testConnectionState === "CONNECTED";
const isWaiting = () => [...boards.values()].some((board) => board.isWaiting && board.root.isConnected);
const tick = () => new Promise((resolve) => setTimeout(resolve, TICK_MS));

// What `look` finds, once it finds anything, or nothing after a minute.
export async function until(look) {
  const deadline = performance.now() + 60_000;
  while (!look() && performance.now() < deadline) await tick();
  return look();
}

// A field is applied when it is left. That must not move a button from under the pointer...
addEventListener(
  "mousedown",
  (event) => event.target.closest(ACTION) && document.activeElement.matches(FIELD) && event.preventDefault(),
  true,
);

// ...and must reach Python before the click does, so the click waits its turn.
addEventListener(
  "click",
  async (event) => {
    const [action, field] = [event.target.closest(ACTION), document.activeElement.closest(FIELD)];
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || action?.target === "_blank";
    if (!action || !event.isTrusted || opensElsewhere || !(field || isWaiting())) return;
    event.preventDefault();
    event.stopPropagation();
    field?.blur();
    await tick();
    await until(() => !isWaiting());
    action.click();
  },
  true,
);

setInterval(() => {
  const online = isOnline();
  // After a long break the server has a new session, which has drawn nothing and so hears nothing.
  if (online && !wasOnline) rerunPage?.();
  wasOnline = online;
  uncoverQuestion();
  for (const board of boards.values()) {
    board.setOnline(online);
    if (!online || !board.isWaiting || appState().testScriptState !== "notRunning") continue;
    if (!board.root.isConnected) board.giveUp();
    else if (performance.now() - board.sentAt > RESEND_MS) board.resend();
  }
}, 5 * TICK_MS);

// Streamlit makes a step in the history of every change to the address, so Back would seem to do
// nothing. Only the lab's own changes are steps, as it alone can go back through them.
const pushState = history.pushState.bind(history);
let hasActed = false;
for (const name of ["pointerdown", "keydown"]) addEventListener(name, () => (hasActed = true), true);
history.pushState = (state, title, address) => {
  const isSamePage = new URL(address, location.href).pathname === location.pathname;
  const isStep = !isSamePage || (hasActed && location.pathname.endsWith("/lab"));
  hasActed = false;
  return isStep ? pushState(state, title, address) : history.replaceState(state, title, address);
};

// On a phone the sidebar, where a file is dropped, lies over the page that asks about it.
let question;
function uncoverQuestion() {
  const [before, now] = [question, (question = document.querySelector('[class*="st-key-question-"], .st-key-second-file-question'))];
  const sidebar = document.querySelector('[data-testid="stSidebar"][data-collapsed="false"]');
  if (now && now !== before && innerWidth < 768) sidebar?.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
}

export function watchPage({ setTriggerValue }) {
  rerunPage = () => setTriggerValue("reconnected", true);
}

// Press the hidden button that holds a file which was asked for.
export async function deliver({ data: { key } }) {
  if (delivered.has(key)) return;
  delivered.add(key);
  const find = (selector) => document.querySelector(`.st-key-${key} ${selector}`);
  // The end of a run withdraws files that were offered or made before it.
  await until(() => appState().testScriptState === "notRunning");
  (await until(() => find("button:enabled")))?.click();
  // A run that ends just then withdraws the file, and offers it anew.
  if (await until(() => find('[data-testid="stDownloadButtonError"]'))) find("button").click();
}

export async function bringIntoView(selector) {
  await until(() => !isWaiting());
  const node = await until(() => document.querySelector(selector));
  node?.scrollIntoView({ block: "nearest", behavior: "smooth" });
}
