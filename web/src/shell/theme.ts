import { Store } from "../client/store";

const THEME_KEY = "larkpal.theme";

type Theme = "system" | "light" | "dark";

class ThemeChoice extends Store<{ theme: Theme }> {
  constructor() {
    super({ theme: "system" });
    this.#show((localStorage.getItem(THEME_KEY) ?? "system") as Theme);
  }

  choose(theme: Theme): void {
    localStorage.setItem(THEME_KEY, theme);
    this.#show(theme);
  }

  #show(theme: Theme): void {
    document.documentElement.dataset.theme = theme;
    this.set({ theme });
  }
}

export const themeChoice = new ThemeChoice();
