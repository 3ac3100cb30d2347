import { plainText } from '../core/model/text';

/** The only way in which the page makes content, so whatever a run supplies is text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], 'innerHTML' | 'outerHTML'>>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.map((child) => (typeof child === 'string' ? plainText(child, 4000) : child)));
  return made;
}

/** Leaves text that has not changed alone, with the user's selection in it. */
export function setText(target: HTMLElement, text: string): void {
  const plain = plainText(text, 4000);
  if (target.textContent !== plain) target.textContent = plain;
}

/** Shows these children, and moves none that is already in its place, since a move loses focus and scrolling. */
export function setChildren(parent: HTMLElement, children: HTMLElement[]): void {
  for (const child of Array.from(parent.children)) if (!children.includes(child as HTMLElement)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** One of the editor's theme variables, such as `charts-blue`. */
export function themed(name: string): string {
  const style = getComputedStyle(document.documentElement);
  return style.getPropertyValue(`--vscode-${name}`) || style.getPropertyValue('--vscode-foreground');
}

export function canvasFont(scale = 1): string {
  return `${11 * scale}px ${themed('font-family')}`;
}
