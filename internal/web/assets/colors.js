// The colours of frames, which are too many for the style sheets.

function hash(text, seed = 0x811c9dc5) {
  for (let i = 0; i < text.length; i++) seed = Math.imul(seed ^ text.charCodeAt(i), 0x01000193);
  return seed >>> 0;
}

// shade returns a fill that the theme's text is legible on. Strength is from 0 to 1.
function shade(hue, chroma, strength, darkHue = hue) {
  return `light-dark(oklch(${0.945 - 0.19 * strength} ${chroma} ${hue}), oklch(${0.3 + 0.24 * strength} ${0.8 * chroma} ${darkHue}))`;
}

const hues = [42, 52, 62, 72, 82, 92, 102]; // turned towards red in the dark, where yellow is mud

// ofPackage gives the functions of one package one hue, and lets the Go runtime recede.
export function ofPackage({ name }) {
  if (/^(runtime\.|internal\/)/.test(name)) return shade(245, 0.028, 0.35 + (hash(name) % 4) / 20);
  const [group] = name.match(/^(?:[^([<\s]*\/)?[^.:]*/);
  const hue = hues[hash(group) % hues.length];
  return shade(hue, 0.085, 0.36 + (hash(name) % 5) / 20, hue - 16);
}

// ofChange is red for growth and blue for a fall. It is pale for what is within noise.
export function ofChange({ change = 0 }) {
  const strength = Math.sqrt(Math.abs(change));
  return shade(change > 0 ? 25 : 250, 0.115 * strength, 0.1 + 0.8 * strength);
}
