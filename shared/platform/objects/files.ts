import { type Erasable, type Namespace, objectName, type Stub } from "./object.ts";

export interface FilesBinding {
  FILES: Namespace<FilesApi>;
}

/** The pieces of a tenant's published folders, by the digest of their bytes. */
export interface FilesApi extends Erasable {
  /** Those that it does not have. The others count as just used. */
  missing(digests: string[]): Promise<string[]>;
  /**
   * Makes room by forgetting the pieces that were used longest ago, apart from the publications in force and their
   * files. Returns false, and stores nothing, if that is not enough.
   */
  store(pieces: Uint8Array[], inForce: string[]): Promise<boolean>;
  /** In order, up to the first that is missing, and no more than one answer carries. */
  read(digests: string[]): Promise<Uint8Array[]>;
}

export function filesOf(env: FilesBinding, tenantId: string): Stub<FilesApi> {
  return env.FILES.getByName(objectName(tenantId));
}
