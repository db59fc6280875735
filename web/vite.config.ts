import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

// `npm run dev` serves the console in front of a LarkPal on its default port.
const server = "http://localhost:3000";

export default defineConfig({
  plugins: [react()],
  // A build empties dist, then copies public into it. That restores the .gitkeep which go:embed needs in a fresh clone.
  publicDir: "public",
  build: {
    assetsInlineLimit: 0, // The content security policy allows no data: URLs.
    chunkSizeWarningLimit: 700, // A browser test bounds what the first load takes.
  },
  server: { proxy: { "/api": { target: server }, "/ws": { target: server, ws: true } } },
  test: {
    testTimeout: 120_000,
    hookTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "unit", include: ["src/**/*.test.{ts,tsx}"], setupFiles: "src/testSetup.ts" } },
      {
        extends: true,
        test: {
          name: "browser",
          include: ["browser/*.test.ts"],
          setupFiles: "browser/setup.ts",
          maxWorkers: 3, // They mostly wait.
          sequence: { groupOrder: 1 },
          expect: { poll: { timeout: 30_000 } },
        },
      },
      { extends: true, test: { name: "speed", include: ["browser/*.speed.ts"], setupFiles: "browser/setup.ts" } },
    ],
  },
});
