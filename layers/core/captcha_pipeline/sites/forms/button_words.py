"""What a button's caption says it does, in widely used languages."""

import re

from captcha_pipeline.sites.forms.controls import Control
from captcha_pipeline.sites.forms.page import Page

# Whole captions, so that "Cancel my order" is no match.
_GOES_BACK = re.compile(
    r"(go )?back|prev(ious)?( step| page)?|first step|zurück|retour|précédent|atrás|anterior|volver|voltar|indietro"
    r"|terug|vorige|wstecz|tillbaka|назад|\w*戻る|返回|上一步|이전"
)
_EDITS = re.compile(r"edit|修正する?")
_GIVES_UP = re.compile(
    r"cancel|(reset|clear)( form)?|start over|(log|sign) ?out"
    r"|abbrechen|zurücksetzen|annuler|cancelar|annulla|annuleren|anuluj"
    r"|avbryt|отмена|キャンセル|リセット|取消|취소"
)
_NAMED_BACK = re.compile(r"(^|[\W_])(btn)?(back|prev|previous|goto_step)(btn|button)?$")
_NAMED_CANCEL = re.compile(r"(^|[\W_])(btn)?cancel(btn|button)?$")
_PREVIEWS = re.compile(
    r"(show )?preview|show changes|vorschau( zeigen)?|aperçu|prévisualiser|vista previa|anteprima|voorbeeld|podgląd"
    r"|предпросмотр|プレビュー|预览"
)
_SIDE_TASKS = re.compile(
    r"save( as)? draft|save for later|save (and|&) (continue later|continue editing|add another|exit)"
    r"|print|upload|remove|add (another|more|row).*"
    r"|(refresh|reload|new)( captcha| code| image)?"
)
_SENDS = re.compile(
    r"(submit|send|finish|absenden|senden|abschicken|envoyer|soumettre|enviar|invia|verzenden|versturen|wyślij|skicka"
    r"|отправить|送信(する)?|提交|제출)"
    r"( (my |your |the )?(form|message|request|application|enquiry|inquiry|order|report|now))?"
)
_GOES_ON = re.compile(
    r"(next|continue|weiter|suivant|continuer|siguiente|continuar|próximo|avanti|volgende|dalej|nästa|далее|次へ|下一步"
    r"|다음)( step| page)?"
)
_SEARCHES = re.compile(
    r"search|find|go|suchen?|rechercher?|buscar|pesquisar|cerca|zoeken|szukaj|sök|поиск|検索|搜索|검색"
)


def plainly_does_not_send(page: Page, button: Control, *, is_later_step: bool) -> bool:
    """It goes back, previews, or is marked to skip validation. "Cancel" or "Upload" may be what the form is for."""
    goes_back = _goes_back(page, button) or (is_later_step and _says(_EDITS, page, button))
    return goes_back or "formnovalidate" in button.attributes or _says(_PREVIEWS, page, button)


def retreats(page: Page, button: Control) -> bool:
    gives_up = _says(_GIVES_UP, page, button) or bool(_NAMED_CANCEL.search(button.name[-40:].lower()))
    return gives_up or _goes_back(page, button) or _says(_EDITS, page, button)


def is_secondary(page: Page, button: Control) -> bool:
    """It does something for the form, short of sending it."""
    return "formnovalidate" in button.attributes or _says(_PREVIEWS, page, button) or _says(_SIDE_TASKS, page, button)


def sends(page: Page, button: Control) -> bool:
    """It says "Submit" or the like, and no more."""
    return _says(_SENDS, page, button)


def goes_on(page: Page, button: Control) -> bool:
    return _says(_GOES_ON, page, button)


def may_send(page: Page, button: Control) -> bool:
    """As "Send to all" or "Continue to payment" may."""
    captions = (caption.lower() for caption in page.captions.of(button))
    return any(_SENDS.search(caption) or _GOES_ON.search(caption) for caption in captions)


def searches(page: Page, button: Control) -> bool:
    return _says(_SEARCHES, page, button)


def _goes_back(page: Page, button: Control) -> bool:
    return _says(_GOES_BACK, page, button) or bool(_NAMED_BACK.search(button.name[-40:].lower()))


def _says(words: re.Pattern[str], page: Page, button: Control) -> bool:
    captions = page.captions.of(button)
    return any(words.fullmatch(" ".join(re.findall(r"[\w&]+", caption.lower()))) for caption in captions)
