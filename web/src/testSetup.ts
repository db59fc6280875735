import { vi } from "vitest";

vi.stubGlobal("navigator", { languages: ["en"], userAgent: "" });
vi.stubGlobal("localStorage", { getItem: () => null });
