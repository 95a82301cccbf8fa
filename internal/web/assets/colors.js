// The colours of frames, which a canvas cannot take from the style sheets.
import { hash } from "./frames.js";

export const darkness = matchMedia("(prefers-color-scheme: dark)");

// shade returns a fill that the theme's text is legible on. Strength is from 0 to 1.
function shade(hue, chroma, strength) {
  const lightness = darkness.matches ? 0.3 + 0.24 * strength : 0.945 - 0.19 * strength;
  return `oklch(${lightness} ${darkness.matches ? 0.8 * chroma : chroma} ${hue})`;
}

export const plain = () => shade(260, 0.008, 0.1);
export const match = () => shade(305, 0.17, 1);

const hues = [42, 52, 62, 72, 82, 92, 102]; // turned towards red in the dark, where yellow is mud

// ofPackage gives the functions of one package one hue, and lets the Go runtime recede.
export function ofPackage({ name }) {
  if (/^(runtime\.|internal\/)/.test(name)) return shade(245, 0.028, 0.35 + (hash(name) % 4) / 20);
  const [group] = name.match(/^(?:[^([<\s]*\/)?[^.:]*/);
  return shade(hues[hash(group) % hues.length] - (darkness.matches ? 16 : 0), 0.085, 0.36 + (hash(name) % 5) / 20);
}

// ofChange is red for growth and blue for a fall. It is pale for what is within noise.
export function ofChange(node, significant) {
  const [total, base] = [Number(node.total), Number(node.base ?? 0)];
  const change = (total - base) / Math.max(Math.abs(total), Math.abs(base), 1);
  const strength = Math.sqrt(Math.min(Math.abs(change), 1)) / (significant ? 1 : 4);
  return shade(change > 0 ? 25 : 250, 0.115 * strength, 0.1 + 0.8 * strength);
}
