"""Words that say that there is no answer or no result, in the commonest languages of studies."""

import re
import unicodedata

from cohortsift.readers.columns.scales import folded, is_off_scale

#: Whole cells that can mean nothing else. "ND" is not one: it may be "not detected".
_NO_RESULT = re.compile(
    r"not (done|measured|tested|recorded|documented|available|assessed|performed|collected|taken"
    r"|obtained|stated|given|evaluated|evaluable)|no (data|result|sample|record|information)"
    r"|unk|nk|unavailable|unmeasured|unrecorded|pending|cancell?ed|ha?emoly[sz]ed|clotted|qns"
    r"|insufficient sample|keine angaben?|k\. ?a|unbekannt|fehlt|fehlend|verweigert|weiss nicht"
    r"|nicht (erhoben|gemessen|bekannt|bestimmt)|inconnue?|manquante?|refus|ne sait pas|nsp"
    r"|non (renseignee?|faite?|mesuree?|disponible|disponibile|rilevato|risponde|noto|so)"
    r"|desconocid[oa]|sin (datos?|informacion)|no (sabe|contesta|consta|responde|realizado)|ns/nc"
    r"|ignorado|desconhecid[oa]|nao (sabe|informado|respondeu|realizado)|sconosciut[oa]|mancante"
    r"|onbekend|weet niet|geen antwoord|niet gemeten|okand|ukjent|ukendt|vet (ej|inte|ikke)"
    r"|ved ikke|brak danych|nie wiem|bilinmiyor|нет данных|неизвестно|不明|不详|未知|未測定|모름"
)
#: Parts of a label that deny, refuse or tell of ignorance. They are enough to ask, but not to act.
_DOUBT = re.compile(
    r"\b(not(?! at all)|no \w+|non|nor|n[ea]|n/?a|nsp|dk|k\. ?a|(?<!gar )nicht|keine? \w+|ohne"
    r"|sans|sin|sem|nao|ns/nc|niet|geen \w+|ej|inte|ikke|ei|en (osaa|tieda|halua)|eos|nie \w+|brak"
    r"|nem|nincs|nu|yok|tidak|khong|не|нет|δεν|לא|لا|غير)\b|n't"
    r"|miss|refus|recus|rifiut|rechaz|declin|unknown|unsure|uncertain|skip|blank|invalid|omit"
    r"|unbek|fehl|verweig|entfallt|inconn|manqu|mancan|descon|sconos|ignor|perdid|onbek|weiger"
    r"|ontbr|okand|uk[je]+n|uoply|saknas|puuttu|tuntem|odmow|nev[ie]|nezn|ismeretl|bilm|bilinm"
    r"|cevapsiz|отказ|затрудн|неизв|пропу|不明|不详|不詳|不知|未|無回答|无回答|拒|欠損|缺失"
    r"|わから|모름|무응답"
)


def _plain(text: str) -> str:
    marked = unicodedata.normalize("NFD", folded(text))
    return unicodedata.normalize("NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", marked))


def is_no_result(text: str) -> bool:
    """
    >>> is_no_result("Not done"), is_no_result("Non renseigné"), is_no_result("not detected")
    (True, True, False)
    """
    return is_off_scale(text) or bool(_NO_RESULT.fullmatch(_plain(text)))


def may_be_no_answer(label: str) -> bool:
    """
    >>> may_be_no_answer("Trifft nicht zu"), may_be_no_answer("Every day")
    (True, False)
    """
    return is_no_result(label) or bool(_DOUBT.search(_plain(label)))
