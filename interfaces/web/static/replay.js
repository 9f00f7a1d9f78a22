// A run's machine and its slider. At the last event the page follows the run, and elsewhere it stays where it was put.
"use strict";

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
  const slider = one("#slider");
  slider.value = version;
  paint();
  if (!("stamp" in one("main").dataset)) return;
  history.replaceState(null, "", slider.value === slider.max ? location.pathname : `?at=${slider.value}`);
  refresh();
}

document.addEventListener("renewed", () => {
  if (one("#slider")) one("#slider").value = one("#slider").defaultValue;
  paint();
});
document.addEventListener("input", ({ target }) => target.id === "slider" && slideTo(target.value));
document.addEventListener("click", ({ target }) => {
  const event = target.closest("#events li");
  if (event) slideTo(event.dataset.version);
  if (target.id === "latest") slideTo(one("#slider").max);
});
paint();
