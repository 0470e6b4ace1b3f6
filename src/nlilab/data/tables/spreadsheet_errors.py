"""The values that a spreadsheet shows in place of a broken formula, and then saves as if they were text.

They are listed, since no pattern tells #WERT! from a hashtag such as #WINNING!.
"""

# ruff: noqa: RUF001

import re

_BY_LANGUAGE = {
    "English": "NULL! VALUE! REF! NAME? NUM! N/A SPILL! CALC! GETTING_DATA ERROR!",
    "English, for linked data": "FIELD! BLOCKED! CONNECT! BUSY! UNKNOWN! EXTERNAL! PYTHON! TIMEOUT!",
    "Czech and Slovak": "HODNOTA! REF! ODKAZ! NÁZEV? NÁZOV? NUM! ČÍSLO! NENÍ_K_DISPOZICI NEDOSTUPNÝ PŘESAH! NEPLATNÝ!",
    "Danish": "NUL! VÆRDI! REFERENCE! NAVN? NUMMER! I/T OVERLØB!",
    "Dutch": "LEEG! DELING.DOOR.0! WAARDE! VERW! NAAM? GETAL! N/B OVERLOOP! OVERLOPEN! BEREKENEN!",
    "Finnish": "TYHJÄ! ARVO! VIITTAUS! NIMI? LUKU! PUUTTUU PUUTTUU! LEVITTYMINEN!",
    "French": "NUL! VALEUR! NOM? NOMBRE! PROPAGATION! EPARS!",
    "German": "WERT! BEZUG! ZAHL! NV ÜBERLAUF! KALK! DATEN_ABRUFEN",
    "Greek": "ΚΕΝΟ! ΤΙΜΗ! ΑΝΑΦ! ΟΝΟΜΑ? ΑΡΙΘ! Δ/Υ",
    "Hungarian": "NULLA! ZÉRÓOSZTÓ! ÉRTÉK! HIV! NÉV? SZÁM! HIÁNYZIK KITÖLTÉS!",
    "Italian": "NULLO! VALORE! RIF! NOME? N/D ESPANSIONE!",
    "Norwegian": "VERDI! NAVN? I/T OVERFLYT!",
    "Polish": "ZERO! ARG! ADR! NAZWA? LICZBA! N/D N/D! ROZLANIE!",
    "Portuguese": "NULO! VALOR! NOME? NÚM! N/D DESPEJAR! TRANSPOSIÇÃO!",
    "Russian and Ukrainian": "ПУСТО! ЗНАЧ! ССЫЛКА! ИМЯ? ЧИСЛО! Н/Д ПЕРЕНОС! ВЫЧИСЛ! ОЖИДАНИЕ_ДАННЫХ",
    "Spanish": "¡NULO! ¡VALOR! ¡REF! ¿NOMBRE? ¡NUM! N/D ¡DESBORDAMIENTO!",
    "Swedish": "SKÄRNING! VÄRDEFEL! REFERENS! NAMN? OGILTIGT! SAKNAS!",
    "Turkish": "BOŞ! DEĞER! BAŞV! AD? SAYI! YOK TAŞMA!",
}
_ERRORS = {f"#{name}" for names in _BY_LANGUAGE.values() for name in names.split()}
_PATTERNED = re.compile(
    r"#[¡\w]+/0!"  # a division by zero, in any language
    r"|#N/A (Invalid|Field|Requesting|N/A|Real).*"  # of add-ins that fetch data
    r"|###+"
    r"|(Err|Errore?|Erro|Fehler|Fout|Fel|Fejl|Feil|Virhe|Chyba|Hiba|Błąd|Hata|Ошибка) ?:5[0-4]\d"  # LibreOffice's
)


def is_spreadsheet_error(text: str) -> bool:
    return text in _ERRORS or bool(_PATTERNED.fullmatch(text))
