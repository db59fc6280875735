import { Toast } from "@base-ui/react/toast";

export const toastManager = Toast.createToastManager();

/** Tells the outcome of something that the user did. */
export const toast = {
  info: (title: string) => void toastManager.add({ title, type: "accent" }),
  success: (title: string) => void toastManager.add({ title, type: "good" }),
  error: (title: string) => void toastManager.add({ title, type: "danger", timeout: 10_000 }),
};
