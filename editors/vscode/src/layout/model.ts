// What the extension sends to the layout view's page.

export interface Fragment {
  /** Such as "A"; empty for a layout on its own. */
  name: string;
  caption: string;
  shape: number[];
  /** [thread][register] holds an element's coordinates. Threads count on through the warps. */
  lanes: number[][][];
  /** Row by row. With them, it is drawn as a heat map. */
  values?: string[];
}

export interface Drawing {
  title: string;
  lanesPerWarp: number;
  fragments: Fragment[];
}
