"""What a button's caption says it does, in widely used languages."""

import re

from captcha_pipeline.sites.forms.controls import Control
from captcha_pipeline.sites.forms.page import Page

# Whole captions, so that "Cancel my order" is no match.
_RETREATS = re.compile(
    r"(go )?back|prev(ious)?( step| page)?|first step|cancel|edit|reset|clear|start over|(log|sign) ?out"
    r"|zurück|abbrechen|zurücksetzen|retour|précédent|annuler|atrás|anterior|volver|cancelar|voltar|indietro|annulla"
    r"|terug|vorige|annuleren|wstecz|anuluj|tillbaka|avbryt|назад|отмена|戻る|キャンセル|返回|上一步|取消|이전|취소"
)
_RETREATING_NAMES = re.compile(r"(^|[\W_])(btn)?(back|prev|previous|cancel|goto_step)(btn|button)?$")
_ERRANDS = re.compile(
    r"(show )?preview|show changes|save( as)? draft|save (and|&) continue later|upload|remove|add (another|more|row).*"
    r"|(refresh|reload|new)( captcha| code| image)?"
    r"|vorschau( zeigen)?|aperçu|prévisualiser|vista previa|anteprima|voorbeeld|podgląd|предпросмотр|プレビュー|预览"
)
_SEARCHES = re.compile(
    r"search|find|go|suchen?|rechercher?|buscar|pesquisar|cerca|zoeken|szukaj|sök|поиск|検索|搜索|검색"
)


def retreats(page: Page, button: Control) -> bool:
    return _says(_RETREATS, page, button) or bool(_RETREATING_NAMES.search(button.name[-40:].lower()))


def runs_an_errand(page: Page, button: Control) -> bool:
    """It does something for the form, short of sending it."""
    return "formnovalidate" in button.attributes or _says(_ERRANDS, page, button)


def searches(page: Page, button: Control) -> bool:
    return _says(_SEARCHES, page, button)


def _says(words: re.Pattern[str], page: Page, button: Control) -> bool:
    captions = page.captions.of(button)
    return any(words.fullmatch(" ".join(re.findall(r"[\w&]+", caption.lower()))) for caption in captions)
