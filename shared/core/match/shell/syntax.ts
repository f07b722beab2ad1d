import { forEachChild, type SyntaxNode } from "unbash";

/** A node and all below it. Without recursion, since `1+1+1+...` makes a tree as deep as it is long. */
export function* descend(root: SyntaxNode, enters: (node: SyntaxNode) => boolean = () => true): Generator<SyntaxNode> {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    yield node;
    if (enters(node)) forEachChild(node, (child) => pending.push(child));
  }
}
