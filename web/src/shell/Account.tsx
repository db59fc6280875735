import { ChevronsUpDown, LogOut, Monitor, Moon, Sun } from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { auth } from "../api/client";
import { chooseLanguage, language } from "../language";
import { t } from "../text";
import { Menu, MenuChoices, MenuItem } from "../ui/Menu";
import { useStore } from "../ui/useStore";
import { useSession } from "./session";
import styles from "./Shell.module.css";
import { themeChoice } from "./theme";

const THEMES = [
  { value: "system", label: t.themes.system, icon: Monitor },
  { value: "light", label: t.themes.light, icon: Sun },
  { value: "dark", label: t.themes.dark, icon: Moon },
] as const;

const LANGUAGES = [
  { value: "en", label: "English" },
  { value: "zh-CN", label: "简体中文" },
] as const;

/** The address may name a conversation, which is not the next user's. */
function signOut() {
  auth.signOut();
  navigate("/", { replace: true });
}

/** Who is signed in, and their preferences. */
export function Account() {
  const { openId, tenant, isAdmin } = useSession();
  const { theme } = useStore(themeChoice);
  const trigger = (
    <button type="button" className={styles.account} aria-label={t.account}>
      <b aria-hidden>{Array.from(openId)[0]}</b>
      <span>
        <strong>{openId}</strong>
        <small>
          {isAdmin ? t.roles.admin : t.roles.user} · {tenant}
        </small>
      </span>
      <ChevronsUpDown />
    </button>
  );
  return (
    <Menu trigger={trigger} align="start">
      <MenuChoices label={t.theme} options={THEMES} value={theme} onChange={(choice) => themeChoice.choose(choice)} />
      <MenuChoices label={t.language} options={LANGUAGES} value={language} onChange={chooseLanguage} />
      <MenuItem icon={LogOut} onClick={signOut}>
        {t.signOut}
      </MenuItem>
    </Menu>
  );
}
