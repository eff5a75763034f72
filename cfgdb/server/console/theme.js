// Light or dark: the system's choice, until the user makes another.

const STORED = "cfgdb.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

const systemTheme = () => (system.matches ? "dark" : "light");

function apply() {
  root.dataset.theme = localStorage.getItem(STORED) ?? systemTheme();
}

export function followTheme() {
  system.addEventListener("change", apply);
  apply();
}

export function switchTheme() {
  const theme = root.dataset.theme === "dark" ? "light" : "dark";
  if (theme === systemTheme()) localStorage.removeItem(STORED);
  else localStorage.setItem(STORED, theme);
  apply();
}
