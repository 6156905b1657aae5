"""The SVG as a file: what it shows without a script, and flamegraph.pl's options."""

import subprocess
from collections import namedtuple
from xml.etree import ElementTree

import pytest
from harness import needs, scorch

SVG = "{http://www.w3.org/2000/svg}"
PROFILE = "app;main;parse 600\napp;main;draw;write_[k] 300\napp;main 99\napp;tiny 1\n"

Frame = namedtuple("Frame", "name title x y width height fill label element")


class Picture:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.frames = [self.read_frame(group) for group in self.by_id("frames")]

    @staticmethod
    def read_frame(group):
        title, rect = group.findtext(SVG + "title"), group.find(SVG + "rect")
        place = (float(rect.get(key)) for key in ("x", "y", "width", "height"))
        fill, label = tuple(bytes.fromhex(rect.get("fill")[1:])), group.findtext(SVG + "text")
        return Frame(title.rsplit(" (", 1)[0], title, *place, fill, label, group)

    def by_id(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def __getitem__(self, name):
        (frame,) = (frame for frame in self.frames if frame.name == name)
        return frame

    def names(self):
        return [frame.name for frame in self.frames]

    def legend(self):
        return [text.text for text in self.by_id("legend").iter(SVG + "text")]


@pytest.fixture
def draw(render):
    return lambda text, *flags: Picture(render(text, "svg", *flags))


def strongest(frame):
    """The channel that leads a frame's colour, or grey."""
    lead = max(frame.fill)
    return (
        "grey" if lead - min(frame.fill) < 16 else ("red", "green", "blue")[frame.fill.index(lead)]
    )


def test_frames_have_true_titles_and_places(draw):
    picture = draw(PROFILE)
    assert picture["all"].title == "all (1,000 samples, 100%)"
    assert picture["write"].title == "write (300 samples, 30.00%)"
    assert (picture["draw"].x, picture["draw"].width) == (10, 354)
    assert (picture["parse"].x, picture["parse"].width) == (364, 708)
    assert picture["parse"].y == picture["main"].y - 16
    assert (picture["parse"].label, picture["tiny"].label) == ("parse", None)


def test_kinds_of_code_have_stable_colours_and_a_legend(draw):
    picture = draw("a;b_[i];c_[j];d_[k] 1\n[truncated];e 1\n")
    assert sorted(picture.legend()) == ["JIT", "inlined", "kernel", "marker", "user"]
    assert [strongest(picture[name]) for name in "acd"] == ["red", "green", "blue"]
    other = draw("x;a 7\n")
    assert other["a"].fill == picture["a"].fill
    assert other.legend() == ["user"]


def test_siblings_with_a_common_prefix_share_one_frame(draw):
    assert draw("a 1\na!x 2\na;b 4\n")["a"].title == "a (5 samples, 71.43%)"


def test_fractions_stay_exact(draw):
    assert draw("a 1234.25\nb 0.5\n")["a"].title == "a (1,234.25 samples, 99.96%)"


@pytest.mark.parametrize("flags", [(), ("--encoding", "ISO-8859-1")])
def test_any_name_gives_valid_xml_and_is_cut_between_characters(draw, flags):
    wide = "関数の名前" * 30
    picture = draw(f"{wide} 1\n".encode() + b'<a b="c">&\x01\xff\xef\xbf\xbf 9\n', *flags)
    assert picture.names()[1:] == ['<a b="c">&\\x01\\xff\\xef\\xbf\\xbf', wide]
    label = picture[wide].label
    assert label.endswith("…") and wide.startswith(label[:-1])
    assert 0.8 < 12 * len(label) / picture[wide].width <= 1


def test_texts(render):
    flags = ["--title", "<T>", "--subtitle", "S & s", "--countname", "µs", "--notes", "a --> b"]
    path = render(PROFILE, "svg", *flags, "--factor", "2.5", "--encoding", "ISO-8859-1")
    picture = Picture(path)
    assert (picture.by_id("title").text, picture.by_id("subtitle").text) == ("<T>", "S & s")
    assert picture["parse"].title == "parse (1,500 µs, 60.00%)"
    assert 'encoding="ISO-8859-1"' in path.read_text() and "NOTES: a - -&gt; b" in path.read_text()


def test_measures(draw):
    flags = "--width 520 --height 30 --fonttype Courier --fontsize 20 --fontwidth 5".split()
    picture = draw(PROFILE, *flags)
    attributes = [picture.root.get(key) for key in ("width", "font-family", "font-size")]
    assert attributes == ["520", "Courier", "20"]
    assert (picture["parse"].width, picture["parse"].height) == (300, 29)
    assert (picture["main"].label, picture["parse"].label) == ("main", None)


@pytest.mark.parametrize(
    "limit, count", [("0", 7), ("1.1", 7), ("1.2", 6), ("30%", 6), ("31%", 4), ("200%", 1)]
)
def test_minwidth(draw, limit, count):
    assert len(draw(PROFILE, "--minwidth", limit).frames) == count


def test_total(draw):
    picture = draw(PROFILE, "--total", "2000")
    assert picture["all"].title == "all (2,000 samples, 100%)"
    assert (picture["parse"].title, picture["parse"].width) == ("parse (600 samples, 30.00%)", 354)
    picture = draw(PROFILE, "--total", "10")
    assert picture["parse"].width == 708
    assert any("--total is below" in text for text in picture.root.itertext())


def test_inverted_and_reverse(draw):
    picture = draw(PROFILE, "--inverted")
    assert picture.by_id("title").text == "Icicle Graph"
    assert picture["parse"].y == picture["main"].y + 16
    assert draw("a;leaf 1\nb;leaf 2\n", "--reverse").names() == ["all", "leaf", "a", "b"]


def test_a_flame_chart_keeps_order_and_gaps(draw):
    picture = draw("m;z 1\nm 1\nm;a 1\nm;z 1\n", "--flamechart")
    assert picture.by_id("title").text == "Flame Chart"
    places = [(frame.name, frame.x) for frame in picture.frames[2:]]
    assert places == [("z", 10), ("a", 600), ("z", 895)]


@pytest.mark.parametrize(
    "palette, name, colour",
    [
        ("hot", "f", "red"),
        ("mem", "f", "green"),
        ("io", "f", "blue"),
        ("java", "Ljava/util/Map.get", "green"),
        ("java", "f_[j]", "green"),
        ("java", "f", "red"),
        ("js", "f /app/a.js", "green"),
        ("perl", "Perl_run", "green"),
        ("chain", "f", "blue"),
        ("chain", "f_[w]", "green"),
        ("chain", "--", "grey"),
        *((colour, "f", colour) for colour in ("red", "green", "blue")),
    ],
)
def test_palettes(draw, palette, name, colour):
    assert strongest(draw(f"{name} 1\n", f"--color={palette}").frames[1]) == colour


def test_other_palettes_differ(draw):
    palettes = "hot mem io network lock aqua yellow purple orange".split()
    assert len({draw("f 1\n", "--colors", name)["f"].fill for name in palettes}) == len(palettes)
    assert draw("f 1\n", "--colors", "wakeup")["f"].fill == draw("f 1\n", "--colors=aqua")["f"].fill


@pytest.mark.parametrize("flags", [(), ("--reverse",)])
def test_the_wall_palette_is_cold_off_the_cpu(draw, flags):
    stacks = "m;work 5\nm;read;[blocked] 4\nm;poll;[waiting for CPU] 1\n"
    picture = draw(stacks, "--colors", "wall", *flags)
    colours = [strongest(picture[name]) for name in ("work", "read", "poll", "[blocked]")]
    assert colours == ["red", "blue", "blue", "blue"]
    assert ("some of each" in picture.legend()) == (not flags)


def test_backgrounds(draw):
    def stops(*flags):
        return [stop.get("stop-color") for stop in draw(PROFILE, *flags).by_id("background")]

    assert stops("--colors", "mem") == stops("--bgcolors", "green") == ["#eef2ee", "#e0ffe0"]
    assert stops("--bgcolors", "#102030") == ["#102030", "#102030"]


def test_hash_and_random(draw):
    stacks = "".join(f"tcp_{n} 1\n" for n in range(20))

    def fills(*flags):
        return [frame.fill for frame in draw(stacks, *flags).frames[1:]]

    assert len(set(fills("--hash"))) == 1 < len(set(fills()))
    assert fills("--random") != fills("--random")


def test_cp_keeps_colours_between_runs(draw, tmp_path):
    (tmp_path / "palette.map").write_bytes(b"operator->->rgb(1,2,3)\r\nk_[k]->rgb(4,5,6)\r\n")
    first = draw("operator->;k_[k];new 1\n", "--cp", "--random")
    assert (first["operator->"].fill, first["k"].fill) == ((1, 2, 3), (4, 5, 6))
    assert draw("new 1\n", "--cp", "--random")["new"].fill == first["new"].fill
    assert len((tmp_path / "palette.map").read_text().splitlines()) == 3


def test_nameattr(draw, tmp_path):
    (tmp_path / "attributes").write_text(
        '\ufeffparse\thref=a.html?b=1&c=2&amp;d\ta_extra=rel="help"\r\n'
        'write_[k]\tid=w\tclass=c\ttitle=<mine>\tg_extra=opacity="0.5"\r\n'
    )
    picture = draw(PROFILE, "--nameattr", "attributes")
    link, group = picture["parse"].element, picture["<mine>"].element
    assert link.get("{http://www.w3.org/1999/xlink}href") == "a.html?b=1&c=2&d"
    assert (link.tag, link.get("target"), link.get("rel")) == (SVG + "a", "_top", "help")
    assert [group.get(key) for key in ("id", "class", "opacity")] == ["w", "c", "0.5"]


@pytest.mark.parametrize(
    "content, message", [(b"a\tid=b\nc\n", "line 2"), ("a\tid=b\n".encode("utf-16"), "UTF-16")]
)
def test_a_bad_nameattr_file_leaves_the_output_alone(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    (tmp_path / "a.svg").write_text("old")
    result = scorch("render", "--nameattr=bad", "-oa.svg", input=PROFILE, cwd=tmp_path, status=1)
    assert message in result.stderr
    assert (tmp_path / "a.svg").read_text() == "old"


@pytest.mark.parametrize(
    "flag",
    "colors=pink bgcolors=#12 minwidth=wide width=5 fontsize=nan factor=0 encoding=UTF-16"
    ' encoding=a"b change=both'.split(),
)
def test_bad_values_are_refused(flag):
    result = scorch("render", f"--{flag}", input=PROFILE, status=2)
    assert flag.split("=")[0] in result.stderr and "expected" in result.stderr


COMPARISON = """\
main;outer;grew 1000 6000
main;shrank 2000 2000
main;vanished 1000 0
main;steady 1000 2020
"""


def test_a_comparison(compare):
    picture = Picture(compare(COMPARISON, "svg"))
    colours = [strongest(picture[name]) for name in "outer grew shrank vanished steady".split()]
    assert colours == ["red", "red", "blue", "blue", "grey"]
    assert picture["vanished"].width == 118
    assert picture["outer"].title == "outer (6,000 samples, 59.88%; total +39.88%; self +0.00%)"
    assert "within noise" in picture["steady"].title
    assert picture.legend() == ["grew", "shrank", "within noise"]


def test_a_comparison_by_self_and_negated(compare):
    picture = Picture(compare(COMPARISON, "svg", "--change", "self", "--negate"))
    colours = [strongest(picture[name]) for name in ("outer", "grew", "vanished")]
    assert colours == ["grey", "blue", "red"]


@needs("rsvg-convert")
def test_it_draws_without_scripts(render):
    path = render(PROFILE, "svg")
    converted = subprocess.run(["rsvg-convert", "-f", "svg", path], capture_output=True, check=True)
    root = ElementTree.fromstring(converted.stdout)
    assert root.get("viewBox").split()[2] == "1200"
    # Cairo writes each frame and each run of text as a path.
    assert len(list(root.iter(SVG + "path"))) >= len(Picture(path).frames) + 6
    assert converted.stderr == b""
