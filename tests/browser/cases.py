"""Small forms, each about one rule. The form to submit has the id f."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    html: str
    charset: str = "utf-8"  # of the page's bytes
    content_type: str = "text/html; charset=utf-8"
    typed: dict = field(default_factory=dict)  # a person enters these in the browser; the job has them as fields

    @property
    def body(self):
        return f"<!doctype html>{self.html}".encode(self.charset)


FORM = '<form id=f method=post action="/send">'
MULTIPART = "enctype=multipart/form-data"
A = "<input name=a value=1>"
B = "<input name=b value=2>"
C = "<input name=c value=3>"


def form(inside, attributes="", **options):
    return Case(f'<form id=f method=post action="/send" {attributes}>{inside}</form>', **options)


def action(url, before=""):
    return Case(f'{before}<form id=f method=post action="{url}">{A}</form>')


def inputs(kind, *attributes):
    return form("".join(f"<input type={kind} name=n{index} {text}>" for index, text in enumerate(attributes)))


def page_in(charset, label, inside, attributes="", **options):
    return form(inside, attributes, charset=charset, content_type=f"text/html; charset={label}", **options)


CONTROLS = {
    "document order": form(C + A + B),
    "repeated names": form(f"{A}{B}<input name=a value=3><input name='a[]' value=4><input name='a[]' value=5>"),
    "no name or no value": form("<input value=1><input name='' value=2><input name=a><input name=b value>"),
    "unknown and upper-case types": form("<INPUT TYPE=Hidden NAME=A VALUE=1><input type=wat name=b value='x\ny'>"),
    "readonly and hidden": form("<input name=a value=1 readonly><p hidden><input name=b value=2></p>"),
    "boxes": inputs("checkbox", "", "checked", "checked value=x", "checked=false value=''", "value=y"),
    "hidden input behind a box": form("<input type=hidden name=a value=0><input type=checkbox name=a value=1 checked>"),
    "radios": form("<input type=radio name=a value=1><input type=radio name=a checked><input type=radio name=b>"),
    "last ticked radio wins": form(f"<input type=radio name=r value=1 checked>{A}<input type=radio name=r checked>"),
    "disabled radio unticks another": form(
        "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked disabled>"
    ),
    "select takes its first option": form("<select name=s><option value=1>One<option value=2>Two</select>"),
    "select takes its last selected": form("<select name=s><option selected>1<option selected>2<option>3</select>"),
    "select skips disabled options": form("<select name=s><option disabled>1<option>2</select>"),
    "selected but disabled option": form("<select name=s><option selected disabled value=''>Pick<option>2</select>"),
    "option groups": form(
        "<select name=s><optgroup disabled><option>1<optgroup label=x><option>2</select>"
        "<select name=t multiple><optgroup disabled><option selected>1</optgroup><option selected>2</select>"
    ),
    "multiple select": form(
        "<select name=s multiple><option selected>1<option>2<option selected>3</select>"
        "<select name=t multiple><option>1</select>"
    ),
    "list box and empty select": form(
        "<select name=s size=3><option>1</select><select name=t></select><select name=u size=1><option>1</select>"
    ),
    "option text": form("<select name=s><option>\n a &amp;\t<b>b</b>&nbsp;<script>0</script> </option></select>"),
    "textarea": form(
        "<textarea name=t>\n\none\r\ntwo\rthree <b>&lt;</b><!-- x --> </textarea><textarea name=u></textarea>"
    ),
    "disabled controls": form(
        f"<input name=x disabled><select name=y disabled><option>1</select><textarea name=z disabled></textarea>{A}"
    ),
    "disabled fieldset": form(f"<fieldset disabled><div>{A}</div><fieldset>{B}</fieldset></fieldset>{C}"),
    "first legend of a disabled fieldset": form(
        f"<fieldset disabled><div><legend>{C}</legend></div><legend><b>{A}</b></legend><legend>{B}</legend></fieldset>"
    ),
    "legend inside two disabled fieldsets": form(
        f"<fieldset disabled><fieldset disabled><legend>{A}</legend></fieldset></fieldset>{B}"
    ),
    "form attribute": Case(
        f"<input name=x form=f>{FORM}{A}<input name=y form=g><input name=z form=''></form>{B}"
        "<form id=g><select name=s form=f><option>1</select></form>"
    ),
    "elements that send nothing": form(
        f"<output name=o>1</output><object name=p></object><fieldset name=q></fieldset>{A}"
        "<input type=reset name=r><input type=button name=s><button type=button name=t></button>"
    ),
    "datalist": form(f"<input name=x list=l><datalist id=l><option value=1>{B}</datalist>{A}"),
    "file input": form(f"<input type=file name=upload value=x>{A}"),
    "dirname": form("<input name=a dirname=a.dir><div dir=rtl><textarea name=b dirname=b.dir></textarea></div>"),
    "charset field": form("<input type=hidden name=_charset_><input name=_charset_ value=x>"),
}

VALUES = {
    "text loses line breaks": form("<input name=a value=' x\ny&#13; '><input type=hidden name=b value=' x\ny '>"),
    "email and url are trimmed": form(
        "<input type=email name=a value=' a@b.test '><input type=url name=b value=' http://b.test '>"
        "<input type=email multiple name=c value='a@b.test , c@b.test'>"
    ),
    "numbers": inputs("number", "value=1.50", "value=abc", "value=1e3", "value=+1", "value=.5", "value=1e999"),
    "sliders": inputs(
        "range", "", "min=1 max=4", "value=500", "min=0 step=10 value=25", "max=1 step=any", "min=9 max=2"
    ),
    "colours": inputs("color", "", "value=#AABBCC", "value=#abc", "value=nonsense"),
    "dates": inputs("date", "value=2024-02-29", "value=2023-02-29", "value=1/2/2024"),
    "months, weeks and times": form(
        "<input type=month name=a value=2024-13><input type=week name=b value=2020-W53>"
        "<input type=time name=c value=09:30:00><input type=time name=d value=25:00>"
    ),
    "local times": inputs("datetime-local", "value='2024-01-02 03:04:00'", "value=2024-01-02T03:04:05.500", "value=x"),
    "reserved characters": form("""<input name="a b&=" value="~!*'()-_.+%/?#&quot;é日😀">"""),
    "character references": form(
        "<input name=a value='&amp;&lt&copy=1&copyx&notin;&notit;&#x41;&#0;&#128;&#1;&#xD800;&#99999999999;&nope;'>"
        "<textarea name=t>&copy=1&notit;&#65</textarea>"
    ),
}

BUTTONS = {
    "first submit button": form(f"<button name=go value=1></button>{A}<input type=submit name=other value=2>"),
    "submit input with no value": form("<input type=submit name=go>"),
    "button with no value": form("<button type=wat name=go>Send</button>"),
    "disabled button is passed over": form("<button name=x disabled></button><button name=y value=2></button>"),
    "image button": form(f"<input type=image name=go value=v>{A}"),
    "image button with no name": form("<input type=image>"),
    "button outside the form": Case(
        f"<button form=f name=go value=out></button>{FORM}<button name=in></button></form>"
    ),
    "button overrides the form": Case(
        f"<form id=f action=/no>{A}<button formmethod=POST formaction=/yes formenctype=multipart/form-data></form>"
    ),
}

ACTIONS = {
    "no action": Case(f"<form id=f method=POST>{A}</form>"),
    "empty action ignores base": action("", "<base href=/other/>"),
    "relative action": action("../up/./send?x=1&amp;y=2#part"),
    "query as action": action("?step=2"),
    "empty query as action": action("?"),
    "fragment as action": action("#top"),
    "base": action("send", "<base target=_self><base href=/first/><base href=/second/>"),
    "escapes stay as they are spelt": action("/a%2fb/%7e%41/x/../c[1]^|;?q=%2f%7e%41&r[]={a|b}^`'&off=5%"),
    "empty segments": action("a//b/./c//../d/.", "<base href=/one//two/>"),
    "the page's scheme with no host": action("http:send"),
    "untidy action": action(" \\dir\\se\nnd é?q=é ü "),
}

ENCODINGS = {
    "multipart": form(f"{A}<textarea name='t\"\nx'>é\nb</textarea><input type=file name=upload>", MULTIPART),
    "plain text": form(f"{A}<textarea name=t>a b\né</textarea>", "enctype=TEXT/plain"),
    "unknown enctype": form(A, "enctype=application/json"),
    "latin-1 means windows-1252": page_in("cp1252", "ISO-8859-1", "<input name=é value='€ &#x65e5;'>"),
    "multipart in windows-1251": page_in("cp1251", "windows-1251", "<input name=имя value='да &#233;'>", MULTIPART),
    "shift_jis": page_in("cp932", "Shift_JIS", "<input name=a value=日本語①><input type=hidden name=_charset_>"),
    "euc-jp with vendor characters": page_in("euc_jp", "EUC-JP", A, typed={"a": "㈱見本①髙"}),
    "gb2312 means gbk": page_in("gbk", "gb2312", "<input name=b value=朱镕基>" + A, typed={"a": "€"}),
    "iso-2022-jp": page_in("iso2022_jp", "ISO-2022-JP", "<input name=a value=日本a語>"),
    "bytes that windows-1252 leaves unassigned": page_in("latin-1", "ISO-8859-1", "<input name=a value=\x81\x9d>"),
    "meta charset": form(
        "<!-- <meta charset=utf-8> --><meta charset=koi8-r><input name=a value=да>",
        charset="koi8-r",
        content_type="text/html",
    ),
    "meta http-equiv": form(
        "<meta http-equiv=Content-Type content='text/html; charset=iso-8859-2'><input name=a value=ł>",
        charset="iso-8859-2",
        content_type="text/html",
    ),
    "header beats meta": form("<meta charset=koi8-r><input name=a value=é>"),
    "byte order mark beats header": page_in("utf-8-sig", "iso-8859-1", "<input name=a value=é>"),
    "utf-16 page posts utf-8": page_in("utf-16", "utf-16", "<input name=a value=é>"),
    "accept-charset": form("<input name=a value=é>", "accept-charset='nonsense iso-8859-15 utf-8'"),
    "query in the page's charset": Case(
        "<form id=f method=post action='/é?q=é'></form>", "cp1252", "text/html; charset=windows-1252"
    ),
}

UNTIDY = {
    "form between table rows": Case(f"<table>{FORM}<tr><td>{A}<tr><td>{B}</td></tr></form></table>{C}"),
    "control between table rows": Case(f"<table>{FORM}<tr><td>{A}</tr>{B}<tr><td>{C}</td></tr></form></table>"),
    "two forms in one table": Case(
        f"<table><form action=/no><tr><td>{A}</td></tr></form>{FORM}<tr><td>{B}</td></tr></form></table>{C}"
    ),
    "form across two cells": Case(f"<table><tr><td>{FORM}{A}</td><td>{B}</form></td><td>{C}</table>"),
    "end tag in the text of a misnested form": Case(
        f"<div>{FORM}</div><textarea name=t></form><input></textarea><!-- </form> --><input name=a value='</form>'>"
        f"<script>'</form>'</script>{B}</form>{C}"
    ),
    "formatting across a form's start": Case(f"<b>{FORM}<p>{A}</b>{B}</form>{C}"),
    "inside an icon": form(
        "<svg><script href=a.js /><style/><input name=a value=1 />"
        f"<foreignObject>{B}</foreignObject></svg><math><mi/></math>{C}"
    ),
    "parent ends before the form": Case(f"<div>{FORM}{A}</div>{B}</form>{C}"),
    "form ends before its child": Case(f"{FORM}<div>{A}</form>{B}</div>{C}"),
    "form ends inside a paragraph": Case(f"{FORM}<p>{A}</form>{B}"),
    "nested form": Case(f"{FORM}{A}<form action=/inner>{B}</form>{C}</form>"),
    "form never ends": Case(f"<body>{FORM}{A}</body></html>{B}"),
    "fieldset ends an unclosed div": form(f"<fieldset disabled><div>{A}</fieldset>{B}"),
    "cell ends an unclosed fieldset": form(f"<table><tr><td><fieldset disabled>{A}<td>{B}</table>{C}"),
    "row ends what lay between rows": form(f"<table><fieldset disabled><tr><td>{A}</table>{B}"),
    "any heading's end tag ends a heading": form(f"<h2><fieldset disabled>{A}</h3>{B}"),
    "select never ends": form(f"<select name=s><option>1{A}{B}"),
    "self-closing means nothing": form("<select name=s /><option>1</select><textarea name=t />x</textarea>"),
    "markup that is not markup": form(
        f"<!-- {A} --><script>'{A}</form>'</script><style>{A}</style><template>{A}</template><noscript>{A}</noscript>"
        f"<title>{A}</title><p title='{A}'><!-->{B}"
    ),
    "script that writes a script": form(f"<script><!--\n'<script></script>{A}'\n//--></script>{B}"),
    "svg icon": form(f"<svg><title/><path d='M0 0'/></svg>{A}"),
    "odd attributes": form("""<input name=a name=b value = "1>2"/><input/name='c'value=x/><input name=d value=a"b>"""),
    "deep nesting": form(f"{'<div>' * 500}<select name=s><option>1</select>{A}{'</div>' * 500}{B}"),
}

TYPED = {
    "typing": form(f"{A}<textarea name=t>old</textarea>{B}", typed={"t": "new\nlines é", "a": "x y"}),
    "choosing": form(
        "<select name=s multiple><option selected>1<option>2<option>3</select>"
        "<input type=radio name=r value=x checked><input type=radio name=r value=y>",
        typed={"s": ["2", "3"], "r": "y"},
    ),
    "ticking and unticking": form(
        "<input type=hidden name=a value=0><input type=checkbox name=a value=1><input type=checkbox name=b checked>",
        typed={"a": True, "b": False},
    ),
    "typing outside the charset": page_in("cp1252", "windows-1252", A, typed={"a": "é日😀"}),
}

CASES = CONTROLS | VALUES | BUTTONS | ACTIONS | ENCODINGS | UNTIDY | TYPED
