// One photo: its boxes, what each was taken for, and the means to correct them.

import { api, button, field, fill, guarded, h, plural, select, svg } from "./dom.js";
import { give, kindOf, nameForm, nameOf } from "./naming.js";

export const CARDS = { first: "baseline", same: "same card", new: "new card", unclear: "unclear: a gap" };

export function framed({ id, width, height, file }, boxes) {
  const picture = svg("image", { href: `v1/photos/${id}/preview`, width, height, preserveAspectRatio: "none" });
  return svg(
    "svg",
    { class: "framed", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": file },
    picture,
    boxes,
  );
}

const sides = ([left, top, right, bottom]) => ({ x: left, y: top, width: right - left, height: bottom - top });

export const outline = (sighting) =>
  svg("rect", { class: kindOf(sighting), ...sides(sighting.box) }, svg("title", {}, nameOf(sighting)));

export async function photo({ id, survey }) {
  const [photoId, sightingId] = id.split("-").map(Number);
  const view = h("div", { class: "detail" });
  const state = { chosen: sightingId, drawing: null };
  const load = async (asked = api(`photos/${photoId}`)) => draw(await asked);
  const draw = (photo) => {
    const chosen = photo.sightings.find(({ id }) => id === state.chosen) ?? photo.sightings[0];
    const set = (change) => () => {
      Object.assign(state, change);
      draw(photo);
    };
    const boxes = photo.sightings.map((sighting) => {
      const box = outline(sighting);
      box.classList.toggle("chosen", sighting === chosen);
      if (!state.drawing) box.addEventListener("click", set({ chosen: sighting.id }));
      return box;
    });
    const picture = framed(photo, boxes);
    if (state.drawing) {
      drawBox(picture, async (box) => {
        const isNew = state.drawing === "new";
        state.drawing = null;
        const [path, method] = isNew ? [`photos/${photo.id}/boxes`, "POST"] : [`sightings/${chosen.id}/box`, "PUT"];
        const changed = await api(path, method, { box }).finally(() => draw(photo));
        if (isNew) state.chosen = changed.sightings.at(-1).id;
        draw(changed);
      });
    }
    const tools = state.drawing
      ? [h("b", {}, "Drag a box around the insect."), button("Cancel", set({ drawing: null }))]
      : [
          chosen && button("Fix this box", set({ drawing: "fix" })),
          button("Box a missed insect", set({ drawing: "new" })),
        ];
    fill(
      view,
      h("section", { class: "card stage" }, picture, h("div", { class: "row" }, tools)),
      h("aside", {}, chosen && insect(chosen, () => load()), facts(photo, survey, load)),
    );
  };
  await load();
  return view;
}

function drawBox(picture, finish) {
  const draft = svg("rect", { class: "chosen named" });
  const at = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  picture.classList.add("drawing");
  picture.append(draft);
  picture.onpointerdown = (down) => {
    const from = at(down);
    const box = ({ x, y }) => [Math.min(from.x, x), Math.min(from.y, y), Math.max(from.x, x), Math.max(from.y, y)];
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (event) => {
      for (const [name, value] of Object.entries(sides(box(at(event))))) draft.setAttribute(name, value);
    };
    picture.onpointerup = guarded((event) => finish(box(at(event)).map(Math.round)));
  };
}

function insect(sighting, reload) {
  // A box that has moved has a new crop.
  const source = (what) => `v1/sightings/${sighting.id}/${what}?${sighting.box.join("-")}`;
  const figure = (what, caption) =>
    h("figure", {}, h("img", { src: source(what), alt: caption }), h("figcaption", {}, caption));
  const alternative = ({ label, score }) =>
    button(
      [
        h("span", {}, label),
        h("meter", { value: score }),
        h("span", { class: "muted" }, `${Math.round(100 * score)}%`),
      ],
      () => give([sighting.id], label, reload),
      { class: "alternative", title: "Give it this name" },
    );
  const traits = [
    sighting.stage,
    sighting.role,
    sighting.is_reviewed && "named by you",
    !sighting.is_new && "seen before",
  ];
  return h(
    "section",
    { class: "card" },
    h("h1", {}, nameOf(sighting)),
    h(
      "div",
      { class: "chips" },
      traits.filter(Boolean).map((trait) => h("span", { class: "chip" }, trait)),
    ),
    h("div", { class: "figures" }, figure("crop", "The insect"), figure("evidence", "Where the model looked")),
    h("h2", {}, "If it is one that the model knows"),
    sighting.candidates.map(alternative),
    nameForm(() => [sighting.id], reload),
  );
}

function facts(photo, { sites }, load) {
  const change = (fields) => load(api(`photos/${photo.id}`, "PATCH", fields));
  const value = photo.taken_at?.slice(0, 16);
  const time = h("input", {
    type: "datetime-local",
    value,
    // A change is announced at each digit that is typed.
    onblur: ({ target }) => target.value && target.value !== value && change({ taken_at: target.value }),
    onkeydown: ({ key, target }) => key === "Enter" && target.blur(),
  });
  const cards = Object.entries(CARDS).filter(([card]) => card === photo.card || card === "same" || card === "new");
  return h(
    "section",
    { class: "card" },
    h("h2", {}, `${sites.find(({ id }) => id === photo.site).name} · ${photo.file}`),
    h(
      "p",
      { class: "muted" },
      photo.is_poor ? "Too dark or blurred to tell." : `${plural(photo.sightings.length, "insect")} found.`,
    ),
    photo.time_problem && h("p", { class: "problems" }, `Not counted: ${photo.time_problem}.`),
    field("Taken", time),
    photo.card &&
      field(
        "Card",
        select(cards, photo.card, (card) => change({ is_new_card: card === "new" })),
      ),
  );
}
