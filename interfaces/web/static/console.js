// Keys, forms that keep your place, and a run's slider. The server renders all markup; text is only ever set as text.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const GONE = "The console does not answer. Start it again with relook serve, and open its new link.";

function notify(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });
  one("#notices").replaceChildren(notice);
}

function localize(root) {
  for (const time of all("time", root)) {
    const at = new Date(time.dateTime);
    const rest = at.getFullYear() === new Date().getFullYear() ? { hour: "numeric", minute: "2-digit" } : { year: "numeric" };
    time.textContent = at.toLocaleString(undefined, { month: "short", day: "numeric", ...rest });
  }
}

// What the reader has opened, typed or focused outlives a part's renewal.
function renew(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const twin = (element) => element?.id && one(`#${CSS.escape(element.id)}`, fresh);
  for (const details of all("details", part)) twin(details)?.toggleAttribute("open", details.open);
  for (const input of all("input[type=text]", part)) if (twin(input)) twin(input).value = input.value;
  const texts = new Map(all("pre[data-loaded]", part).map((pre) => [pre.dataset.text, [pre, pre.scrollTop]]));
  for (const pre of all("pre[data-text]", fresh)) {
    const [loaded] = texts.get(pre.dataset.text) ?? [];
    if (loaded && !fresh.contains(loaded)) pre.replaceWith(loaded);
  }
  const [scrolled, inDetails] = [part.scrollTop, focused && focused.closest("details")];
  localize(fresh);
  part.replaceWith(fresh);
  fresh.scrollTop = scrolled;
  for (const [pre, top] of texts.values()) pre.scrollTop = top;
  (focused === part ? fresh : twin(focused) || twin(inDetails)?.firstElementChild)?.focus({ preventScroll: true });
  all("details[open]", fresh).forEach(loadTexts);
}

async function loadTexts(details) {
  for (const pre of all("pre[data-text]:not([data-loaded])", details)) {
    try {
      const response = await fetch(pre.dataset.text);
      const text = await response.text();
      pre.textContent = response.ok ? text : one(".empty p", parse(text)).textContent.trim();
      pre.dataset.loaded = "";
    } catch {
      notify(GONE);
    }
  }
}

// Items and keys

const items = () => all("[data-item]");
const selected = () => document.activeElement.closest("[data-item]");

function select(item) {
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "nearest" });
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input:not([type=range]), select, textarea")) {
    if (key === "Escape") selected() ? select(selected()) : target.blur();
    return;
  }
  if (key === "j" || key === "k") {
    select(items()[Math.max(0, items().indexOf(selected()) + (key === "j" ? 1 : -1))]);
  } else if ((key === "[" || key === "]") && one("#slider")) {
    slideTo(one("#slider").valueAsNumber + (key === "]" ? 1 : -1));
  } else {
    const wanted = `[data-key="${CSS.escape(key === "Enter" && target === selected() ? "o" : key)}"]`;
    const control = (selected() && one(wanted, selected())) ?? one(`.top ${wanted}`);
    // A key that is held down must not mark a whole inbox, and nothing is marked before it has been in view.
    if (event.repeat) return;
    if (!control) return select(one(`[data-item]:has(${wanted})`));
    control.matches("input") ? control.focus() : control.click();
  }
  event.preventDefault();
}

let submitting = false;

async function onSubmit(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (submitting) return;
  submitting = true;
  form.ariaBusy = "true";
  const place = items().indexOf(form.closest("[data-item]"));
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    const page = parse(await response.text());
    const path = new URL(response.url).pathname;
    if (!response.ok) return notify(one(".empty p", page)?.textContent ?? GONE);
    one("#notices").replaceWith(one("#notices", page));
    if (one("#notices .bad")) return;
    const moved = path !== location.pathname;
    moved ? history.pushState(null, "", path) : history.replaceState(null, "", path);
    one(".top").replaceWith(one(".top", page));
    renew(one("main"), one("main", page));
    document.title = page.title;
    moved ? scrollTo(0, 0) : select(items()[Math.min(place, items().length - 1)]);
    paint();
  } catch {
    notify(GONE);
  } finally {
    submitting = false;
    form.ariaBusy = "false";
  }
}

// One run

function paint() {
  const slider = one("#slider");
  if (!slider) return;
  const at = slider.valueAsNumber;
  const [list, events] = [one("#events"), all("#events li")];
  const states = ["new", ...events.slice(0, at).map((event) => event.dataset.state)];
  const moves = new Set(states.slice(1).map((state, index) => `${states[index]} ${state}`));
  events.forEach((event, index) => {
    event.classList.toggle("present", index + 1 === at);
    event.classList.toggle("future", index + 1 > at);
  });
  for (const box of all(".machine .state")) {
    box.classList.toggle("present", box.dataset.state === states.at(-1));
    box.classList.toggle("visited", states.includes(box.dataset.state));
  }
  for (const arrow of all(".machine .arrow")) {
    arrow.classList.toggle("taken", moves.has(`${arrow.dataset.from} ${arrow.dataset.to}`));
    arrow.classList.toggle("possible", arrow.dataset.from === states.at(-1));
  }
  const present = events[at - 1];
  const hidden = present.offsetTop < list.scrollTop || present.offsetTop + present.offsetHeight > list.scrollTop + list.clientHeight;
  if (hidden) list.scrollTop = present.offsetTop - list.clientHeight / 2;
  one("#position").textContent = `Event ${at} of ${slider.max}`;
  slider.ariaValueText = `${at}: ${one(".type", present).textContent}, ${states.at(-1)}`;
  one("#latest").disabled = slider.value === slider.max;
}

function slideTo(version) {
  one("#slider").value = version;
  paint();
  refresh();
}

let [fetching, again] = [false, false];

// One request at a time. At the last event the page follows the run, and elsewhere it stays where it was put.
async function refresh() {
  const [slider, source] = [one("#slider"), one("#replay").dataset.source];
  if (!source) return;
  if (fetching) return void (again = true);
  fetching = true;
  const [asked, following] = [slider.value, slider.value === slider.max];
  try {
    const address = following ? source : `${source}?at=${asked}`;
    const response = await fetch(address);
    const page = parse(await response.text());
    if (!response.ok) return notify(one(".empty p", page)?.textContent ?? GONE);
    if (!slider.isConnected) return;
    const untouched = slider.value === asked;
    for (const part of all("[data-part]")) renew(part, page.getElementById(part.id));
    slider.max = one("#replay", page).dataset.last;
    if (following && untouched) slider.value = slider.max;
    paint();
    if (untouched) history.replaceState(null, "", address);
  } catch {
    notify(GONE);
  } finally {
    fetching = false;
    if (again) {
      again = false;
      refresh();
    }
  }
}

async function watch(wasStopped = false) {
  const source = one("#replay")?.dataset.source;
  let stopped = wasStopped;
  if (source && !document.hidden) {
    try {
      const pulse = await (await fetch(`${source}/pulse`)).json();
      stopped = pulse.stopped;
      if (pulse.version > Number(one("#slider").max) || stopped !== wasStopped) await refresh();
    } catch {
      notify(GONE);
    }
  }
  setTimeout(watch, 500, stopped);
}

document.addEventListener("keydown", onKey);
document.addEventListener("submit", onSubmit);
document.addEventListener("toggle", ({ target }) => target.open && loadTexts(target), true);
document.addEventListener("input", ({ target }) => target.id === "slider" && slideTo(target.value));
document.addEventListener("click", ({ target }) => {
  const event = target.closest("#events li");
  if (event) slideTo(event.dataset.version);
  if (target.id === "latest") slideTo(one("#slider").max);
  target.closest(".notice")?.remove();
});
addEventListener("popstate", () => location.hash || location.reload());
localize(document);
paint();
watch();
if (one("[data-marking]")) items()[0].focus({ preventScroll: true });
