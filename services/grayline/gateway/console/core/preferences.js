// What this browser remembers.
import { frameChanged, outdated } from "./signals.js";

const CHOICES = { theme: ["system", "dark", "light"], zone: ["local", "UTC"] };

function stored(name) {
  try {
    return CHOICES[name].find((choice) => choice === localStorage.getItem(`grayline.${name}`));
  } catch {
    return undefined;
  }
}

export const preferences = Object.fromEntries(Object.keys(CHOICES).map((name) => [name, stored(name) ?? CHOICES[name][0]]));

export function cycle(name) {
  const choices = CHOICES[name];
  preferences[name] = choices[(choices.indexOf(preferences[name]) + 1) % choices.length];
  document.documentElement.dataset.theme = preferences.theme;
  try {
    localStorage.setItem(`grayline.${name}`, preferences[name]);
  } catch {
    // It then lasts as long as the page.
  }
  frameChanged.send();
  outdated.send();
}
