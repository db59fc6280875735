const LANGUAGE_KEY = "larkpal.language";

type Language = "en" | "zh-CN";

/** The language that the user chose, or else the one that the browser ranks higher. */
export const language: Language = [localStorage.getItem(LANGUAGE_KEY) ?? "", ...navigator.languages]
  .find((tag) => /^(zh|en)\b/.test(tag))
  ?.startsWith("zh")
  ? "zh-CN"
  : "en";

/** Picks the words of the user's language. The compiler holds the Chinese to the shape of the English. */
export function texts<Words>(en: Words, zh: NoInfer<Words>): Words {
  return language === "en" ? en : zh;
}

/** Words are picked as modules load, so a change takes a reload. */
export function chooseLanguage(choice: Language): void {
  localStorage.setItem(LANGUAGE_KEY, choice);
  location.reload();
}
