// Wrangler and the local build both load these compiled. They exist only after a build.
declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}
