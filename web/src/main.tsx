import "./theme.css";
import { CSPProvider } from "@base-ui/react/csp-provider";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { Auth } from "./client/auth";
import { t } from "./text";

document.documentElement.lang = t.locale;

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <CSPProvider disableStyleElements>
      <App auth={new Auth()} />
    </CSPProvider>
  </StrictMode>,
);
