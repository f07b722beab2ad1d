import { Store, useStore } from "./store.ts";

/** The gateway refuses a viewer's writes. This only spares them the controls. */
export const isViewer = new Store(false);

export function useIsViewer(): boolean {
  return useStore(isViewer);
}
