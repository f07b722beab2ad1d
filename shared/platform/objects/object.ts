export type Namespace<Api> = DurableObjectNamespace<Api & Rpc.DurableObjectBranded>;
export type Stub<Api> = DurableObjectStub<Api & Rpc.DurableObjectBranded>;

export interface Erasable {
  /** Deletes everything that the object stores. */
  erase(): Promise<void>;
}

/** Every name starts with the tenant's id, and JSON keeps one part from running into the next. */
export function objectName(tenantId: string, ...parts: (string | number)[]): string {
  return JSON.stringify([tenantId, ...parts]);
}

export function partsOfName(name: string): [tenantId: string, ...parts: (string | number)[]] {
  return JSON.parse(name);
}
